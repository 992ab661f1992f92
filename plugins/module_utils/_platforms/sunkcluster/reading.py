"""A SunkCluster's spec as a description, so that one set of rules judges descriptions, overrides and module options."""

import re
from collections.abc import Mapping
from typing import Any

from ..._config.description.cluster import DESCRIPTION, Description
from ..._config.description.reading import read_description
from ..._config.schema.containers import Section, section_of
from ..._core.findings import Finding
from ..._core.tree import dig, merge, nested

# Each field of the spec in snake case, and the setting that it is.
SETTINGS = {
    "sunk_version": "version",
    "slurm_version": "images.slurm_version",
    "cuda_version": "images.cuda_version",
    "ubuntu_version": "images.ubuntu_version",
    "nodes": "nodes",
    "storage.home_dir": "storage.home",
    "storage.additional_mounts": "storage.shared",
    "login.groups": "login.groups",
    "login.sudo_groups": "identity.sudo_groups",
    "login.access": "login.service",
    "login.user_pods.resources": "login.user_pods.resources",
    "login.user_pods.access": "login.user_pods.service",
    "login.group_pods.resources": "login.group_pods.resources",
    "login.group_pods.access": "login.group_pods.service",
    "s6": "s6",
    "slurm_config": "slurm_conf",
    "scheduler": "scheduler",
    "nvidia_device_plugin": "operator.device_plugin",
    "cert_manager.enabled": "operator.cert_manager",
}
_USERS_KEYS = ("annotations", "slurm_config")


def variables(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The settings for a spec in camel or snake case. A value of the wrong type passes, to be refused on reading."""
    fields, found = in_snake_case(spec), dict[str, Any]()
    for field, setting in SETTINGS.items():
        if (value := dig(fields, *field.split("."))) is not None:
            value = _groups(value) if field == "login.groups" else value
            found = merge(found, nested(setting.split("."), value))
    return {**found, "platform": "sunkcluster"}


def described(name: str, namespace: str, spec: Mapping[str, Any]) -> tuple[Description, list[Finding]]:
    """The spec as a description, without the fields that no setting has, and its mistakes."""
    return read_description({**_known(variables(spec), DESCRIPTION), "namespace": namespace}, name)


def _known(value: Any, section: Section | None) -> Any:
    if section and isinstance(value, Mapping):
        settings = section.settings
        return {key: _known(each, section_of(settings[key].type)) for key, each in value.items() if key in settings}
    return [_known(each, section) for each in value] if isinstance(value, list) else value


def in_snake_case(tree: Any) -> Any:
    if isinstance(tree, Mapping):
        renamed = {re.sub(r"(?<=[a-z])([A-Z])", r"_\1", str(key)).lower(): value for key, value in tree.items()}
        return {key: value if key in _USERS_KEYS else in_snake_case(value) for key, value in renamed.items()}
    return [in_snake_case(item) for item in tree] if isinstance(tree, list) else tree


def _groups(groups: Any) -> Any:
    def renamed(group: Any) -> Any:
        if not isinstance(group, Mapping):
            return group
        return {"group_pods" if key == "group_pod" else key: value for key, value in group.items()}

    return list(map(renamed, groups)) if isinstance(groups, list) else groups


def as_fields(text: str) -> str:
    """A finding's text, with each setting named as the field that it is."""
    for field, setting in SETTINGS.items():
        text = re.sub(rf"\bslipway_{re.escape(setting)}\b", field, text)
    return re.sub(r"\bslipway_(?=[a-z])", "", text).replace("].group_pods", "].group_pod")
