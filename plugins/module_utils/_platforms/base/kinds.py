"""What a platform declares about the custom resources that its clusters have."""

from dataclasses import dataclass

DATABASE_LOSS = "the database and its volumes"


@dataclass(frozen=True)
class CustomKind:
    """A kind of custom resource. The deletion guard goes by `name` alone, in any API group."""

    api_version: str
    name: str
    loss: str = ""
    """What is lost with an object of this kind, if it is stateful."""
    dependent: bool = False
    """An operator may make one for a cluster, so destroy looks for those that are left."""
    database: bool = False
    """It is a database server, which destroy keeps with the claims, and looks for in a later purge."""
    whole_cluster: bool = False
    """One object is all that is delivered, so Argo CD could bring the cluster back from it."""
