{{/* An account that may write the namespace's Secrets, for nsscache and the secret Job. */}}
{{- define "sunk.secretWriter" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .name }}-secret-writer}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: {{ .name }}-secret-writer}
rules: [{apiGroups: [""], resources: [secrets], verbs: [create, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: {{ .name }}-secret-writer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}-secret-writer}
subjects: [{kind: ServiceAccount, name: {{ .name }}-secret-writer, namespace: {{ .namespace }}}]
{{- end }}

{{/* The spec of the pod that fills the caches. Arguments: cluster, and seconds between fetches, or 0 for one fetch. */}}
{{- define "sunk.nsscachePod" -}}
{{- $c := first . }}
{{- $settings := pick $c.nsscache "nsscacheConfig" "groups" "defaultShell" "overrideHomeDirectory" }}
serviceAccountName: {{ $c.name }}-secret-writer
terminationGracePeriodSeconds: 0
affinity: {{ $c.affinity | default dict | toJson }}
containers:
  - name: nsscache
    image: sandbox.local/slurm:24.11
    command: [standin-nsscache, {{ $c.name }}, {{ last . | quote }}]
    env:
      - {name: SETTINGS, value: {{ toJson $settings | toJson }}}
      {{- with $c.nsscache.existingSecret }}
      - name: NSSCACHE_SCIM_AUTH_TOKEN
        valueFrom: {secretKeyRef: {name: {{ . }}, key: nsscache-scim-auth-token, optional: true}}
      - name: NSSCACHE_LDAP_BIND_PASSWORD
        valueFrom: {secretKeyRef: {name: {{ . }}, key: nsscache-ldap-password, optional: true}}
      {{- end }}
{{- end }}

{{/* With no source there is nothing to fetch, so no pod is spent on it. */}}
{{- define "sunk.nsscacheHasSource" -}}
{{- with (.nsscache.nsscacheConfig).default }}{{ or .ldap_uri .scim_base_url .base_url "" }}{{ end }}
{{- end }}

{{- define "sunk.nsscache" }}
{{- $labels := include "sunk.labels" (list . "nsscache" "nsscache") }}
{{- include "sunk.secretWriter" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name }}-nsscache, labels: {{ $labels }}}
spec:
  replicas: {{ include "sunk.nsscacheHasSource" . | empty | ternary 0 1 }}
  strategy: {type: Recreate}
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec: {{ include "sunk.nsscachePod" (list . .nsscache.fetchInterval) | nindent 6 }}
{{- end }}
