# The work is done by the sandbox's operator process, for as long as this Deployment is ready.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: moco-controller
  labels: &labels {app.kubernetes.io/name: moco, app.kubernetes.io/component: moco-controller}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {name: moco-controller, image: "sandbox.local/slurm:24.11"}
