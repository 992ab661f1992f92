{{/* The Slurm build of a chart version. */}}
{{- define "sunk.build" -}}
{{- get (dict
  "6.6.0" "24.11.5" "6.10.0" "24.11.5-coreweave.2" "7.5.0" "25.05.3-coreweave.6" "7.6.1" "25.05.9-coreweave.1"
  "8.0.0" "25.11.6-coreweave.2" "8.1.0" "25.11.8-coreweave.1" "8.1.1" "25.11.8-coreweave.1"
  "8.2.0" "25.11.8-coreweave.2" "8.3.0" "25.11.8-coreweave.2") . }}
{{- end }}

{{/* Arguments: cluster, a component's image values, the name of its default image. */}}
{{- define "sunk.image" -}}
{{- $cluster := index . 0 }}
{{- $own := index . 1 | default dict }}
{{- $default := printf "ghcr.io/coreweave/slurm-containers/%s" ($own.name | default (index . 2)) }}
{{- $own.repository | default $cluster.slurmImage.repository | default $default }}:{{ $own.tag | default $cluster.slurmImage.tag }}
{{- end }}

{{- define "sunk.labels" -}}
{{- $own := dict "app.kubernetes.io/name" (index . 1) "app.kubernetes.io/component" (index . 2) }}
{{- merge $own (dict "app.kubernetes.io/instance" (first .).name "sunk.coreweave.com/cluster" (first .).name) | toJson }}
{{- end }}

{{/*
The spec of a pod that runs one Slurm daemon. Keys: cluster, role (the container's name), port, image,
values (the component's), affinity, tolerations, and optionally env, files (more sources), volumes and mounts.
*/}}
{{- define "sunk.pod" -}}
{{- $c := .cluster }}
{{- $values := .values | default dict }}
{{- $users := has .role (list "slurmctld" "slurmd" "sshd") }}
{{- $sssd := and $users $c.sssd }}
{{- /* The cache Secrets outlive nsscache, and must not answer in place of SSSD. */}}
{{- $caches := and $users (not $sssd) }}
{{- $env := append (.env | default list) (dict "name" "STANDIN_CONTROLLER" "value" (printf "%s-controller" $c.name)) }}
{{- if $sssd }}{{ $env = append $env (dict "name" "SSSD_HASH" "value" (toJson $c.sssd | sha256sum)) }}{{ end }}
enableServiceLinks: false
automountServiceAccountToken: false
terminationGracePeriodSeconds: 10
affinity: {{ .affinity | default dict | toJson }}
tolerations: {{ .tolerations | default list | toJson }}
imagePullSecrets: {{ $c.imagePullSecrets | default list | toJson }}
{{- if and $c.priorityClassName (ne .role "slurmd") }}
priorityClassName: {{ $c.priorityClassName }}
{{- end }}
containers:
  - name: {{ .role }}
    image: {{ .image }}
    command: [tini, -g, --, standin-sunk, {{ .role }}]
    resources: {{ $values.resources | default dict | toJson }}
    env: {{ concat $env ($values.env | default list) | toJson }}
    ports: [{containerPort: {{ .port }}}]
    startupProbe: {tcpSocket: {port: {{ .port }}}, periodSeconds: 1, failureThreshold: 3600}
    volumeMounts:
      - {name: standin, mountPath: /etc/standin}
      {{- if $caches }}
      - {name: nsscache, mountPath: /etc/nsscache}
      {{- end }}
      {{- if $sssd }}
      - {name: sssd, mountPath: /etc/sunk-sssd}
      {{- end }}
      {{- range concat (.mounts | default list) ($values.volumeMounts | default list) }}
      - {{ toJson . }}
      {{- end }}
volumes:
  - name: standin
    projected:
      sources:
        - configMap: {name: {{ $c.name }}-slurm-conf}
        {{- range .files }}
        - {{ toJson . }}
        {{- end }}
        - secret: {name: {{ $c.name }}-munge}
        {{- if has .role (list "slurmctld" "slurmdbd") }}
        - secret: {name: {{ ($c.jwt).existingSecret | default $c.jwtSecret | default (printf "%s-jwt" $c.name) }}}
        {{- end }}
  {{- if $caches }}
  - name: nsscache
    projected:
      sources:
        {{- range list "passwd" "group" "shadow" "sshkey" }}
        - secret: {name: {{ $c.name }}-nsscache-{{ . }}, optional: true}
        {{- end }}
  {{- end }}
  {{- if $sssd }}
  - name: sssd
    projected:
      sources:
        - secret: {name: {{ $c.name }}-sssd}
        {{- range $c.sssd.directories }}
        {{- if (.user).existingSecret }}
        - secret:
            name: {{ .user.existingSecret }}
            items: [{key: {{ .user.existingSecretFileName | default "ldap-password.conf" }}, path: conf.d/{{ .name }}.conf}]
        {{- end }}
        {{- if .ldapsCert }}
        - secret: {name: {{ .ldapsCert }}, items: [{key: tls.crt, path: {{ .name }}.crt}]}
        {{- end }}
        {{- end }}
  {{- end }}
  {{- range concat (.volumes | default list) ($values.volumes | default list) }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* A control-plane Deployment and its headless Service. Keys: those of sunk.pod, name and component. */}}
{{- define "sunk.daemon" }}
{{- $c := .cluster }}
{{- $selector := include "sunk.labels" (list $c .role .component) }}
{{- $labels := merge (fromJson $selector) ($c.labels | default dict) | toJson }}
{{- $_ := set . "image" (include "sunk.image" (list $c (.values).image "controller")) }}
{{- $_ = set . "affinity" $c.affinity }}
{{- $_ = set . "tolerations" ((.values).tolerations | default $c.tolerations) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .name }}, labels: {{ $labels }}}
spec:
  replicas: {{ dig "replicas" 1 (.values | default dict) }}
  strategy: {type: Recreate}
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {{ $c.annotations | default dict | toJson }}
    spec:
      hostname: {{ .name }}
      {{- include "sunk.pod" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ .name }}, labels: {{ $labels }}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ $selector }}
  ports: [{name: {{ .role }}, port: {{ .port }}}]
{{- end }}

{{/* Arguments: name, values with size, storageClassName and accessModes, and optionally annotations. */}}
{{- define "sunk.claim" }}
{{- $values := index . 1 }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ first . }}
  {{- if eq (len .) 3 }}
  annotations: {{ last . | toJson }}
  {{- end }}
spec:
  accessModes: {{ $values.accessModes | default (list "ReadWriteOnce") | toJson }}
  {{- with $values.storageClassName }}
  storageClassName: {{ . }}
  {{- end }}
  resources: {requests: {storage: {{ quote $values.size }}}}
{{- end }}

{{/* s6 services as a list with names, from a map or from such a list. */}}
{{- define "sunk.s6List" -}}
{{- $services := list }}
{{- range $key, $service := . }}
  {{- $services = append $services (merge dict $service (dict "name" $key "depends" ($service.dependencies | default list))) }}
{{- end }}
{{- toJson $services }}
{{- end }}
