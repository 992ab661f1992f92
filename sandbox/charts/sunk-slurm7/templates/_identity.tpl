{{- define "sunk7.identity" }}
{{- $c := first . }}
{{- $v := last . }}
{{- $directories := list }}
{{- range ($v.directoryService).directories }}{{ if .enabled }}{{ $directories = append $directories . }}{{ end }}{{ end }}
{{- if and $v.sssdContainer.enabled $directories }}
{{- $_ := set $c "sssd" (set $v.directoryService "directories" $directories) }}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $c.name }}-sssd}
data:
  sssd.conf: {{ include "sunk7.sssdConf" $c.sssd | b64enc }}
{{- end }}
{{- if $c.nsscache.enabled }}
{{- $labels := include "sunk.labels" (list $c "nsscache" "nsscache-update") }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: {{ $c.name }}-nsscache-update, labels: {{ $labels }}}
spec:
  schedule: {{ quote $c.nsscache.cronJobSchedule }}
  suspend: {{ include "sunk.nsscacheHasSource" $c | empty }}
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  jobTemplate:
    metadata: {labels: {{ $labels }}}
    spec:
      backoffLimit: 0
      template:
        metadata: {labels: {{ $labels }}}
        spec:
          restartPolicy: Never
          {{- include "sunk.nsscachePod" (list $c 0) | nindent 10 }}
{{- end }}
{{- end }}

{{- define "sunk7.sssdConf" -}}
[sssd]
services = nss, ssh
domains = {{ range $index, $_ := .directories }}{{ if $index }},{{ end }}{{ .name }}{{ end }}
[nss]
entry_negative_timeout = {{ .negativeCacheTimeout | default 15 }}
{{- range .directories }}
[domain/{{ .name }}]
id_provider = ldap
ldap_id_use_start_tls = {{ .startTLS | default false }}
ldap_user_ssh_public_key = sshPublicKey
{{- if .ldapsCert }}
ldap_tls_cacert = /etc/sunk-sssd/{{ .name }}.crt
{{- end }}
{{- range $option, $value := dict "ldap_uri" .ldapUri "ldap_schema" .schema "ldap_search_base" (.user).searchBase
  "ldap_default_bind_dn" (.user).bindDn "ldap_default_authtok" (.user).password "default_shell" .defaultShell
  "fallback_homedir" .fallbackHomeDir "override_homedir" .overrideHomeDir "ldap_user_object_class" .userObjectClass
  "ldap_group_object_class" .groupObjectClass "ldap_user_name" (.overrideUserNameAttr | default .userNameAttr)
  "ldap_group_name" .groupNameAttr "ldap_user_uid_number" .overrideUidAttr "ldap_user_gid_number" .overrideGidAttr
  "ignore_group_members" .ignoreGroupMembers }}
{{- if $value }}
{{ $option }} = {{ $value }}
{{- end }}
{{- end }}
{{ .additionalConfig | default "" }}
{{- end }}
{{ end }}
