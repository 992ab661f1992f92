{{/* A StatefulSet and a Service for each of `logins`: {name, replicas, allow (a line for sshd), pod, service}. */}}
{{- define "sunk.logins" }}
{{- $c := . }}
{{- range .logins }}
{{- $selector := dict "app.kubernetes.io/name" .name "app.kubernetes.io/component" "login" "app.kubernetes.io/instance" (printf "%s-login" $c.name) }}
{{- $labels := toJson $selector }}
{{- $sshd := "" }}
{{- range $keyword, $value := $c.login.sshdConfig }}{{ $sshd = printf "%s%s %v\n" $sshd $keyword $value }}{{ end }}
{{- $env := list
  (dict "name" "SSHD_CONFIG" "value" (printf "%s\n%s" .allow $sshd))
  (dict "name" "SUDO_GROUPS" "value" (($c.sssd | default $c.nsscache).sudoGroups | default list | join "\n"))
  (dict "name" "S6_SERVICES" "value" ($c.login.s6 | default list | toJson)) }}
{{- $keys := dict "name" "ssh-keys" "persistentVolumeClaim" (dict "claimName" $c.hostKeyClaim) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ .name }}, labels: {{ $labels }}}
spec:
  replicas: {{ .replicas }}
  serviceName: {{ $c.name }}-login-all-users
  podManagementPolicy: Parallel
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec:
      {{- include "sunk.pod" (dict "cluster" $c "role" "sshd" "port" 22 "values" .pod "env" $env
        "image" (include "sunk.image" (list $c .pod.image "controller-extras"))
        "affinity" .pod.affinity "tolerations" (.pod.tolerations | default $c.tolerations)
        "volumes" (append ($c.sharedVolumes | default list) $keys)
        "mounts" (append ($c.sharedMounts | default list) (dict "name" $keys.name "mountPath" "/etc/ssh/host-keys"))) | nindent 6 }}
{{- include "sunk.loginService" (list .name $selector $selector .service) }}
{{- end }}
{{- end }}

{{/* Arguments: name, labels, selector, the service's values. */}}
{{- define "sunk.loginService" }}
{{- $service := last . }}
{{- if dig "enabled" true $service }}
{{- $type := $service.type | default "LoadBalancer" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ first . }}
  labels: {{ merge dict (index . 1) ($service.labels | default dict) | toJson }}
  annotations: {{ $service.annotations | default dict | toJson }}
spec:
  type: {{ $type }}
  {{- with dig "externalTrafficPolicy" (ternary "" "Local" (eq $type "ClusterIP")) $service }}
  externalTrafficPolicy: {{ . }}
  {{- end }}
  selector: {{ index . 2 | toJson }}
  ports: {{ prepend ($service.additionalPorts | default list) (dict "name" "ssh" "port" 22) | toJson }}
{{- end }}
{{- end }}

{{/* What all login pods share. */}}
{{- define "sunk.loginCommon" }}
{{- include "sunk.claim" (list .hostKeyClaim (merge dict (.login.sshKeyVolume | default dict) (dict "size" "1Gi" "accessModes" (list "ReadWriteMany")))) }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .name }}-login-all-users}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: login, app.kubernetes.io/instance: {{ .name }}-login}
  ports: [{name: ssh, port: 22}]
{{- end }}
