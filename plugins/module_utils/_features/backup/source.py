"""The backup that an operation loads data from."""

from dataclasses import dataclass
from functools import cached_property

from ..._cluster.context import Cluster
from ..._cluster.data.volumes import state_origin
from . import keys
from .archive import Archive, open_archive
from .destination import master_key_of, store_of
from .names import LATEST, find


@dataclass(frozen=True)
class StoredBackup:
    """A backup in the cluster's store, by its name or as `latest`. It is opened on first use, and only once."""

    cluster: Cluster
    name: str

    @cached_property
    def archive(self) -> Archive:
        description = self.cluster.description
        store = store_of(description)
        name = find(store, self.name, state_origin(self.cluster) if self.name == LATEST else "")
        return open_archive(store, name, master_key_of(description.backup), self.cluster.clients.progress)

    @cached_property
    def secrets(self) -> keys.Secrets:
        """Its keys and passwords, for the cluster's namespace."""
        saved, source = keys.Secrets(*self.archive.secrets()), self.archive.manifest.namespace
        return keys.moved(self.cluster.clients, saved, source, self.cluster.description.namespace)
