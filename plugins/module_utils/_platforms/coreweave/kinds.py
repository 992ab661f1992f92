"""The API groups and kinds of SUNK and of its databases."""

from ..base.kinds import DATABASE_LOSS, CustomKind

API = "sunk.coreweave.com/v1alpha1"
NODE_POOLS = "compute.coreweave.com/v1alpha1"
MOCO = "moco.cybozu.com/v1beta2"
CWDB = "data.coreweave.com/v1"
KINDS = (
    CustomKind(API, "SunkCluster", "the Slurm cluster and its jobs", whole_cluster=True),
    CustomKind(API, "SlurmCluster", "the Slurm cluster and its jobs", dependent=True),
    CustomKind(API, "NodeSet", "its nodes and their running jobs, with no drain", dependent=True),
    CustomKind(NODE_POOLS, "NodePool", dependent=True),
    CustomKind(MOCO, "MySQLCluster", DATABASE_LOSS, dependent=True, database=True),
    CustomKind(CWDB, "CWDBCluster", DATABASE_LOSS, dependent=True, database=True),
)
