"""Whether Kubernetes can give what a description needs. Nothing here writes."""
