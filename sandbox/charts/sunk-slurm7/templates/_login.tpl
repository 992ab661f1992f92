{{/* Arguments here and in the other files: the library's argument, and the values. */}}
{{- define "sunk7.login" }}
{{- $c := first . }}
{{- $v := last . }}
{{- $name := printf "%s-login" $c.name }}
{{- $pod := set (omit $c.login "service") "affinity" $c.affinity }}
{{- $metadata := $c.login.service.metadata | default dict }}
{{- $service := merge (omit $c.login.service "metadata") ($metadata.common | default dict) ($metadata.global | default dict) }}
{{- $_ := set $c "logins" (list (dict "name" $name "replicas" $c.login.replicas "allow" "" "pod" $pod "service" $service)) }}
{{- include "sunk.loginCommon" $c }}
{{- include "sunk.logins" $c }}
{{- $labels := dict "app.kubernetes.io/component" "login" "app.kubernetes.io/instance" $name }}
{{- range until (int $c.login.replicas) }}
  {{- $replica := printf "%s-%d" $name . }}
  {{- include "sunk.loginService" (list $replica $labels (dict "statefulset.kubernetes.io/pod-name" $replica) $service) }}
{{- end }}
{{- with index $v "slurm-login" }}
{{- if .enabled }}
{{- $cluster := omit $c "logins" }}
{{- $groups := list }}
{{- range .directoryCache.selectGroups }}{{ $groups = append $groups (dict "name" . "userPods" true "groupPods" false) }}{{ end }}
{{- $common := dict "pod" (set (deepCopy $pod) "resources" $c.login.individualResources) "service" $service }}
{{- $_ = set $cluster "login" (merge (dict "groups" $groups "common" $common) (pick $c.login "s6" "sshdConfig")) }}
---
# The stand-in operator makes the individual login pods from this, as the login controller would.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-controller
  labels: {app.kubernetes.io/component: login-controller}
data:
  cluster: {{ toJson $cluster | toJson }}
{{- end }}
{{- end }}
{{- end }}
