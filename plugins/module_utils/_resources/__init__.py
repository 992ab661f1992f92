"""Plans and waits for single Kubernetes objects and Helm releases, with no knowledge of Slurm."""
