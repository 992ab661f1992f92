# The work is done by the sandbox's operator process, for as long as this Deployment is ready.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-application-controller
  labels: &labels {app.kubernetes.io/component: application-controller}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - {name: controller, image: "sandbox.local/slurm:24.11"}
