apiVersion: v2
name: argocd
description: Stand-in for Argo CD.
version: 3.0.0
annotations:
  standin/versions: 3.0.0
  standin/real-crds: argocd/*.yaml
