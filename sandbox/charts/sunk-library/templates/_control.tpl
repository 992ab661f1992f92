{{/* Everything but the state claim, the database, identity, login and compute. */}}
{{- define "sunk.control" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .name }}-slurm-conf}
data:
  slurm.conf: {{ include "sunk.slurmConf" . | toJson }}
  gres.conf: "AutoDetect=nvml\n"
  {{- if and .nsscache.enabled .nsscache.slurmUserProvisioning.enabled }}
  # The account, then the groups whose members become Slurm users.
  {{- $parameter := ((.nsscache.nsscacheConfig).default).scim_users_parameters | default "" | regexFind "(^|&)groups=[^&]+" }}
  {{- $groups := .nsscache.groups | default (regexReplaceAll "^&?groups=" $parameter "" | splitList "," | compact) }}
  provisioning: {{ prepend ($groups | default (list "slurm-users")) .nsscache.slurmUserProvisioning.defaultSlurmAccount | join "\n" | toJson }}
  {{- end }}

{{- $state := dict "name" "slurmctld-state" "persistentVolumeClaim" (dict "claimName" .stateClaim) }}
{{- include "sunk.daemon" (dict "cluster" . "name" (printf "%s-controller" .name) "role" "slurmctld" "component" "controller"
  "files" (include "sunk.configMaps" .controller.etcConfigMap | fromJsonArray)
  "port" 6817 "values" .controller "volumes" (list $state) "mounts" (list (dict "name" $state.name "mountPath" "/var/spool/slurmctld"))) }}

{{- with .db }}
{{- $password := dict "name" "STORAGE_PASSWORD" "valueFrom" (dict "secretKeyRef" (dict "name" .secret "key" .key)) }}
{{- $conf := dict "name" "SLURMDBD_CONF" "value" (include "sunk.slurmdbdConf" $) }}
{{- include "sunk.daemon" (dict "cluster" $ "name" (printf "%s-accounting" $.name) "role" "slurmdbd" "component" "accounting"
  "port" 6819 "values" $.accounting "env" (list $password $conf)) }}
{{- end }}

{{- if (.rest).enabled }}
{{- include "sunk.daemon" (dict "cluster" . "name" .restName "role" "slurmrestd" "component" "rest" "port" 6820 "values" .rest) }}
{{- end }}

{{- range compact (list "syncer" (ternary "scheduler" "" (not (empty (.scheduler).enabled)))) }}
{{- $labels := include "sunk.labels" (list $ (printf "sunk-%s" .) .) }}
---
# No pod: the sandbox's operator process does the syncer's work, and nothing does the scheduler's.
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $.name }}-{{ . }}, labels: {{ $labels }}}
spec:
  replicas: 0
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec:
      containers:
        - name: {{ . }}
          image: sandbox.local/slurm:24.11
          env: [{name: CONFIG, value: {{ (get $ . | default dict).config | default dict | toJson | toJson }}}]
{{- end }}
{{- end }}

{{/* Sources of a projected volume, from a ConfigMap's name or a list of names. */}}
{{- define "sunk.configMaps" -}}
{{- $sources := list }}
{{- range ternary . (list .) (kindIs "slice" .) | compact }}{{ $sources = append $sources (dict "configMap" (dict "name" .)) }}{{ end }}
{{- toJson $sources }}
{{- end }}

{{/* A value as Slurm's files spell it. Helm reads every number as a float, and unquoted yes and no as booleans. */}}
{{- define "sunk.value" -}}
{{- if kindIs "slice" . }}{{ join "," . }}
{{- else if kindIs "bool" . }}{{ ternary "yes" "no" . }}
{{- else if kindIs "float64" . }}{{ toJson . }}
{{- else if not (kindIs "invalid" .) }}{{ . }}
{{- end }}
{{- end }}

{{- define "sunk.slurmConf" -}}
{{- $settings := dict
  "ClusterName" .name "SlurmctldHost" (printf "%s-controller(%s-controller.%s)" .name .name .namespace)
  "StateSaveLocation" "/var/spool/slurmctld/save" "ReturnToService" "2" "GresTypes" "gpu" "MpiDefault" "none"
  "SelectType" "select/cons_tres" "SelectTypeParameters" "CR_CPU" "MailProg" "/bin/true"
  "SchedulerParameters" "batch_sched_delay=0" }}
{{- if .slurmdbd }}
  {{- $_ := set $settings "AccountingStorageType" "accounting_storage/slurmdbd" }}
  {{- $_ = set $settings "AccountingStorageHost" .slurmdbd }}
  {{- $_ = set $settings "AccountingStorageTRES" "gres/gpu" }}
{{- end }}
{{- range $key, $value := omit (.slurmConfig | default dict) "cgroupConfig" "namespaceConfig" "slurmCtld" }}
  {{- $_ := set $settings $key (include "sunk.value" $value) }}
{{- end }}
{{- /* Keys that only CoreWeave's build knows, or that need files which are not made here, become comments. */}}
{{- $idle := concat (.idleKeys | default list) (list "SlurmJobSkipIds" "TopologyPlugin" "Prolog" "Epilog") }}
{{- range $key, $value := $settings }}
{{- if $value }}
{{- if or (has $key $idle) (hasPrefix "SUNK" $key) }}#{{ end }}{{ $key }}={{ $value }}
{{ end }}
{{- end -}}
Prolog=/usr/local/sbin/prolog
Epilog=/usr/local/sbin/epilog
{{ range .nodeKeys -}}
NodeSet={{ . }} Feature={{ . }}
{{ end }}
{{- range $name, $line := .partitionLines -}}
PartitionName={{ $name }} {{ $line }}
{{ end }}
{{- end }}

{{- define "sunk.slurmdbdConf" -}}
StorageType=accounting_storage/mysql
StorageHost={{ .db.host }}
StoragePort={{ .db.port }}
StorageUser={{ .db.user }}
StorageLoc={{ .db.name }}
{{ range $key, $value := (.accounting).config -}}
{{ $key }}={{ include "sunk.value" $value }}
{{ end }}
{{- end }}

{{/* The spec of a MySQLCluster, from values shaped like database.mysqlCluster. */}}
{{- define "sunk.mysqlSpec" -}}
replicas: {{ .replicas | default 1 }}
podTemplate:
  spec:
    containers:
      - name: mysqld
        image: ghcr.io/cybozu-go/moco/mysql:8.4.6
        resources: {{ .resources | default dict | toJson }}
volumeClaimTemplates:
  - metadata: {name: mysql-data}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with (.persistence).storageClassName }}
      storageClassName: {{ . }}
      {{- end }}
      resources: {requests: {storage: {{ (.persistence).size | default "512Gi" | quote }}}}
{{- end }}

{{/* What holds a cluster's data: the state claim, and the MySQLCluster or CWDBCluster if there is one. */}}
{{- define "sunk.stateful" }}
{{- include "sunk.claim" (list .stateClaim (merge dict (.controller.stateVolume | default dict) (dict "size" "32Gi"))) }}
{{- with .databaseObject }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata: {name: {{ .name }}}
spec: {{ include "sunk.mysqlSpec" (($.database).mysqlCluster | default dict) | nindent 2 }}
{{- end }}
{{- end }}
