"""A throw-away Kubernetes on one Linux machine, on which the playbooks build Slurm clusters that run real jobs."""
