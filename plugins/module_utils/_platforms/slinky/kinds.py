"""Slinky's stateful kinds, and that of the MariaDB operator, whose server may be a cluster's database."""

from ..base.kinds import DATABASE_LOSS, CustomKind

API = "slinky.slurm.net/v1beta1"
KINDS = (
    CustomKind(API, "NodeSet", "its nodes and their running jobs, with no drain"),
    CustomKind(API, "Controller", "the Slurm controller and its job queue"),
    CustomKind(API, "Accounting", "the recording of jobs"),
    CustomKind("k8s.mariadb.com/v1alpha1", "MariaDB", DATABASE_LOSS),
)
