"""Where a cluster's users can be looked up: in the directory from this machine, or else in one of its pods."""

from __future__ import annotations

from collections.abc import Collection

from ..._clients.directory import Unreachable
from ..._clients.pod_users import PodUsers
from ..._model.description.identity import Identity
from ..._model.directory.people import Directory
from ..._model.findings import Failure, blocker
from ..._model.schema.scalars import HIDDEN
from ..._model.tree import dig
from ..._platforms.interface import Daemon, Door
from ..cluster.survey import Survey
from .directory import read_directory


def people_of(survey: Survey, groups: Collection[str]) -> Directory:
    """At least these groups and their members. A pod's answer has no more, and does not say who is deactivated."""
    try:
        if directory := listing(survey):
            return directory
    except Unreachable:
        pass
    if pod := witness(survey):
        # A group does not list those whose primary group it is, and pruning would delete them.
        return pod.directory(groups, {*slurm_users(survey), *pod.likely_names(survey.desired.access.home_volume)})
    reason = "The directory cannot be read from here, and no pod that reads it is running."
    fix = "Run from a machine that reaches the directory, or when a login pod is ready."
    raise Failure(blocker("directory-unreachable", "slipway_identity", reason, fix))


def slurm_users(survey: Survey) -> list[str]:
    if not survey.installed or survey.installed.backend == "none":
        return []
    return survey.slurm.run("sacctmgr", "--noheader", "--parsable2", "show", "users", "format=User").splitlines()


def has_directory(identity: Identity) -> bool:
    return bool(identity.ldap or identity.scim or identity.sssd or identity.sssd_secret)


def listing(survey: Survey) -> Directory | None:
    """None where the address or a credential is not at hand, as for a role that takes them from the record."""
    identity = survey.description.identity
    credentials = (identity.ldap and identity.ldap.bind_password, identity.scim and identity.scim.token)
    if HIDDEN in (identity.ca, *(each.value for each in credentials if each)):
        return None
    return read_directory(identity, survey.desired.access.resolver)


def witness(survey: Survey) -> PodUsers | None:
    """A pod that resolves the directory's users."""
    return login_pod(survey) or (controller_pod(survey) if survey.desired.access.everywhere else None)


def login_pod(survey: Survey) -> PodUsers | None:
    return ready_pod(survey, survey.desired.doors.get(Daemon.LOGIN))


def controller_pod(survey: Survey) -> PodUsers | None:
    return ready_pod(survey, survey.desired.doors.get(Daemon.CONTROLLER))


def worker_pod(survey: Survey) -> PodUsers | None:
    return next(filter(None, (ready_pod(survey, Door(group.pods, "slurmd")) for group in survey.desired.workers)), None)


def ready_pod(survey: Survey, door: Door | None) -> PodUsers | None:
    """The newest, which has the newest settings."""
    if not door:
        return None
    kube, namespace = survey.tools.kube, survey.description.namespace
    ready = [
        (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"])
        for pod in kube.list("v1", "Pod", namespace, door.pods)
        if not dig(pod, "metadata", "deletionTimestamp")
        and any(
            each["name"] == door.container and each["ready"]
            for each in dig(pod, "status", "containerStatuses", default=[])
        )
    ]
    return PodUsers(kube, namespace, max(ready)[1], door.container) if ready else None
