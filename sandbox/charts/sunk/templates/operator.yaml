{{- $operator := .Values.operator }}
# The work is done by the sandbox's operator process, for as long as this Deployment is ready.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sunk-controller-manager
  labels:
    app.kubernetes.io/name: sunk
    app.kubernetes.io/version: {{ quote .Chart.Version }}
    helm.sh/chart: sunk-{{ .Chart.Version }}
  annotations: {standin.slipway.dev/adopt: {{ quote .Values.standin.adopt }}}
spec:
  replicas: {{ $operator.replicas }}
  selector: {matchLabels: {app.kubernetes.io/name: sunk}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sunk, app.kubernetes.io/version: {{ quote .Chart.Version }}}
    spec:
      terminationGracePeriodSeconds: 0
      affinity: {{ $operator.affinity | default dict | toJson }}
      tolerations: {{ $operator.tolerations | default list | toJson }}
      containers:
        - {name: manager, image: "sandbox.local/slurm:24.11"}
{{- if .Values.priorityClass.enabled }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: sunk-control-plane}
value: {{ int .Values.priorityClass.value }}
{{- end }}
{{- with index .Values "nvidia-device-plugin" }}
{{- if .enabled }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $.Release.Name }}-nvidia-device-plugin
spec:
  selector: {matchLabels: {app.kubernetes.io/name: nvidia-device-plugin}}
  template:
    metadata: {labels: {app.kubernetes.io/name: nvidia-device-plugin}}
    spec:
      nodeSelector: {nvidia.com/gpu.present: "true"}
      containers:
        - name: plugin
          image: sandbox.local/slurm:24.11
          env: [{name: DP_DISABLE_HEALTHCHECKS, value: {{ ternary "" "all" (not (empty .healthCheck)) | quote }}}]
{{- end }}
{{- end }}
