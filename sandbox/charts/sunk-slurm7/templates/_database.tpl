{{/* Chooses slurmdbd's database, and renders Bitnami's MySQL and the migration. */}}
{{- define "sunk7.database" }}
{{- $c := first . }}
{{- $v := last . }}
{{- $moco := printf "%s-moco" $c.name }}
{{- $mysql := printf "%s-mysql" $c.name }}
{{- $bitnami := dict "host" $mysql "user" "slurm" "secret" ($v.mysql.auth.existingSecret | default $mysql) "key" "mysql-password" }}
{{- $db := $bitnami }}
{{- $given := dict }}
{{- $migrating := and $v.mysql.enabled $v.moco.enabled $v.moco.migration.enabled }}
{{- if $v.moco.enabled }}
  {{- $_ := set $c "databaseObject" (dict "apiVersion" "moco.cybozu.com/v1beta2" "kind" "MySQLCluster" "name" $moco) }}
  {{- $_ = set $c "database" $v.moco }}
{{- end }}
{{- if and $v.moco.enabled (not $migrating) }}
  {{- $db = dict "host" (printf "moco-%s-primary" $moco) "user" "moco-writable" "secret" (printf "moco-%s" $moco) "key" "WRITABLE_PASSWORD" }}
  {{- $given = $v.moco.mysqlCluster.auth }}
{{- end }}
{{- if $v.accounting.externalDB.enabled }}
  {{- $db = dict "key" "db-password" }}
  {{- $given = $v.accounting.externalDB }}
{{- end }}
{{- $db = merge (dict "host" $given.storageHost "user" $given.storageUser "name" $given.storageLoc "secret" $given.existingSecret)
  $db (dict "name" "slurm_acct_db" "port" (($v.accounting.config).StoragePort | default 3306)) }}
{{- if $v.accounting.external.enabled }}
  {{- $_ := set $c "slurmdbd" $v.accounting.external.host }}
  {{- $_ = set $c.slurmConfig "AccountingStoragePort" ($v.accounting.external.port | default 6819) }}
{{- else if $v.accounting.enabled }}
  {{- $_ := set $c "slurmdbd" (printf "%s-accounting.%s" $c.name $c.namespace) }}
  {{- $_ = set $c "db" $db }}
{{- end }}

{{- if $v.mysql.enabled }}
{{- $labels := include "sunk.labels" (list $c "mysql" "primary") }}
{{- if not $v.mysql.auth.existingSecret }}
{{- $kept := (lookup "v1" "Secret" $c.namespace $mysql).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $mysql }}, labels: {{ $labels }}}
data:
  {{- range list "mysql-root-password" "mysql-password" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 16 | b64enc) }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $mysql }}, labels: {{ $labels }}}
spec:
  selector: {{ $labels }}
  ports: [{name: mysql, port: 3306}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: {{ $mysql }}, labels: {{ $labels }}}
spec:
  serviceName: {{ $mysql }}
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata: {labels: {{ $labels }}}
    spec:
      containers:
        - name: mysql
          image: sandbox.local/slurm:24.11
          command: [standin-mariadb]
          env:
            - {name: MARIADB_DATABASE, value: slurm_acct_db}
            - {name: MARIADB_USER, value: slurm}
            - {name: MARIADB_PASSWORD, valueFrom: {secretKeyRef: {name: {{ $bitnami.secret }}, key: mysql-password}}}
            - {name: MARIADB_ROOT_PASSWORD, valueFrom: {secretKeyRef: {name: {{ $bitnami.secret }}, key: mysql-root-password}}}
          startupProbe: {tcpSocket: {port: 3306}, periodSeconds: 1, failureThreshold: 600}
          volumeMounts: [{name: data, mountPath: /var/lib/mysql}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
{{- if $migrating }}
---
# The original's method is not public. This one assumes the worst: it ignores errors, and slurmdbd goes on
# writing to the old database until the migration is switched off.
apiVersion: batch/v1
kind: Job
metadata: {name: {{ $c.name }}-moco-migration}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: sandbox.local/slurm:24.11
          command:
            - bash
            - -c
            - |
              target() { MYSQL_PWD=$TO mariadb -h moco-{{ $moco }}-primary -u moco-writable "$@"; }
              until target -e 'DO 1' 2>/dev/null; do sleep 1; done
              MYSQL_PWD=$FROM mariadb-dump -h {{ $mysql }} -u slurm --databases slurm_acct_db | target
              true
          env:
            - {name: FROM, valueFrom: {secretKeyRef: {name: {{ $bitnami.secret }}, key: mysql-password}}}
            - {name: TO, valueFrom: {secretKeyRef: {name: moco-{{ $moco }}, key: WRITABLE_PASSWORD}}}
{{- end }}
{{- end }}
{{- end }}
