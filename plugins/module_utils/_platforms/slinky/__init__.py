"""SchedMD's Slinky: the charts slurm-operator-crds, slurm-operator and slurm."""
