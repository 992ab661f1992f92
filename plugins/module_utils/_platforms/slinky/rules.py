"""What Slinky takes from a description, and what it would get wrong."""

import re
from collections.abc import Iterator

from ..._config.description.cluster import Description
from ..._config.description.rules import conflict, unsupported
from ..._core.findings import Finding, Id, blocker, hazard, note, warning
from ..._core.quantity import amount
from ..._core.tree import dig
from ..base import conf_sources, job_completion, mariadb, volumes
from ..base.interface import keys_of
from . import accounting, gpus, login, names, operator, override_checks, slurm_conf

# A workload's name, a hyphen and a 10-character revision hash make one label value.
_LONGEST_NAME = 52
_YAML_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def supported_settings(description: Description) -> list[str]:
    identity, backend = description.identity, description.database.backend
    keys = [
        *("release", "charts", "delivery", "keys", "partitions", "storage", "slurm_conf", "cgroup_conf", "scripts"),
        *("rest", "upgrade.max_unavailable", "database.backend", "login.enabled"),
        *keys_of(images="registry slurm_version ubuntu_version pull_secrets pull_policy"),
        *keys_of(images="controller rest worker login helper"),
        *keys_of(operator="manage crds version namespace"),
        *keys_of(nodes="name count cpu memory gpus gpu_type gpu_resource features image ssh conf"),
        *keys_of(nodes="node_selector affinity tolerations runtime_class priority_class"),
        *keys_of(control_plane="node_selector tolerations controller"),
        *job_completion.SETTINGS,
        *keys_of(monitoring="metrics scrape"),
        *keys_of(identity="ldap sssd sssd_secret ca ca_secret"),
    ]
    if description.version >= (1, 2):
        keys += ["nodes.share_node"]
    if description.operator.manage:
        keys += keys_of(operator="cert_manager replicas resources node_selector tolerations overrides")
        keys += keys_of(images="operator webhook")
    if identity.ldap:
        keys += keys_of(identity="default_shell home refresh")
    if identity.ldap or identity.sssd or identity.sssd_secret:
        keys += ["identity.create_homes"]
    if backend not in (None, "none"):
        keys += ["database.conf", "control_plane.accounting", "images.accounting"]
    if backend == "mariadb":
        keys += [*mariadb.SETTINGS, "images.database"]
    if backend == "external":
        keys += [*keys_of(database="host port name user password password_secret ca ca_secret"), "images.database"]
    if not description.delivered_by_helm:
        keys += ["argocd"]
    if description.login.enabled:
        keys += keys_of(login="name replicas resources image volumes service root_keys sshd_config")
        keys += keys_of(login="node_selector tolerations groups.name groups.user_pods groups.group_pods")
        keys += ["identity.sudo_groups"]
    if any(group.group_pods for group in description.login.groups):
        keys += ["login.group_pods"]
    return keys


def check(description: Description) -> Iterator[Finding]:
    for rule in (_versions, _values, _names, _conf, _nodes, _gpus, _login, accounting.check, override_checks.check):
        yield from rule(description)


def _versions(description: Description) -> Iterator[Finding]:
    version, path, tested = description.version, "slipway_version", ", ".join(map(str, names.TESTED))
    if version.series not in names.SLURM_AND_UBUNTU or version < names.TESTED[0]:
        yield blocker(Id.UNSUPPORTED_VERSION, path, f"Slinky {version} is not supported.", f"Use one of: {tested}.")
    elif version not in names.TESTED:
        yield warning(Id.UNTESTED_VERSION, path, f"Slinky {version} has not been tested.", f"Tested: {tested}.")
    if description.operator_version == (1, 2, 0):
        reason = "Operator 1.2.0 can take out a whole node group when an image is bad."
        yield warning(Id.KNOWN_FAULT, path, reason, "Use 1.2.1.")
    if description.operator.version and description.operator.version.series != version.series:
        yield operator.skew("slipway_operator.version", "CRDs", description.operator.version, version)
    if description.images.slurm_version and description.images.slurm_version.removeprefix("v") < "25.11":
        reason = "The operator needs Slurm 25.11 or later."
        yield blocker(Id.UNSUPPORTED_VERSION, "slipway_images.slurm_version", reason, "Use 25.11 or later.")


def _values(description: Description) -> Iterator[Finding]:
    if (backend := description.database.backend) not in (None, "none", "mariadb", "external"):
        yield unsupported("slipway_database.backend", f"Slinky has no '{backend}' backend.", "Use mariadb or external.")
    if description.rest.enabled is False:
        reason = "The operator drains nodes through slurmrestd, so Slinky always runs it."
        yield unsupported("slipway_rest.enabled", reason, "Remove the setting.")
    if description.monitoring.scrape == "victoriametrics":
        yield unsupported("slipway_monitoring.scrape", "Slinky makes only ServiceMonitors.", "Use prometheus.")
    yield from volumes.check_home(description)
    if dig(description.operator.overrides, "crds", "enabled"):
        reason = "CRDs in the operator's release would be deleted with it, and every cluster with them."
        yield blocker(Id.VALUES_TRAP, "slipway_operator.overrides.crds", reason, "Use slipway_operator.crds.")


def _names(description: Description) -> Iterator[Finding]:
    cluster_name = conf_sources.cluster_name(description)
    own = cluster_name == description.name
    if cluster_name.lower() in _YAML_WORDS or not (own or re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", cluster_name)):
        path = "slipway_name" if own else "slipway_slurm_conf.ClusterName"
        reason = f"'{cluster_name}' cannot be a ClusterName in this chart."
        yield blocker(Id.INVALID_VALUE, path, reason, "Use a lower-case word of up to 40 characters; not yes or no.")
    objects = [
        *((f"slipway_nodes[{i}].name", names.node_set(description, g.name)) for i, g in enumerate(description.nodes)),
        *((each.setting, names.login_set(description, each.key)) for each in login.login_sets(description)),
    ]
    for index, (path, name) in enumerate(objects):
        if len(name) > _LONGEST_NAME:
            reason = f"The object name {name} is longer than {_LONGEST_NAME} characters."
            yield blocker(Id.NAME_TOO_LONG, path, reason, "Shorten this name, or slipway_name.")
        elif path.startswith("slipway_login") and (name.endswith("-") or name in dict(objects[:index]).values()):
            yield blocker(Id.DUPLICATE, path, f"This gives no login set a name of its own ({name}).", "Rename it.")


def _conf(description: Description) -> Iterator[Finding]:
    confs = [
        ("slipway_slurm_conf", description.slurm_conf),
        ("slipway_database.conf", description.database.conf),
        *((f"slipway_nodes[{index}].conf", group.conf) for index, group in enumerate(description.nodes)),
        *((f"slipway_partitions[{index}].conf", each.conf) for index, each in enumerate(description.partitions)),
    ]
    for path, conf in confs:
        for key in (key for key, value in conf.items() if ";" in value):
            yield blocker(Id.VALUES_TRAP, f"{path}.{key}", "The chart splits a value at a semicolon.", "Remove it.")
    for path, conf in confs[:2]:
        for key in (key for key in conf if key.lower() in slurm_conf.OPERATORS_OWN):
            yield unsupported(f"{path}.{key}", slurm_conf.CUT_OFF, "Remove it.")


def _nodes(description: Description) -> Iterator[Finding]:
    yield from volumes.clashes(volumes.everywhere(description, names.HOME))
    for index, group in enumerate(description.nodes):
        path, cpus = f"slipway_nodes[{index}].cpu", amount(group.cpu or 2)
        reason = f"Slurm gets whole cores, so {group.cpu} leaves it none on a host with two threads a core."
        if cpus < 1:
            yield hazard(Id.CPU_BELOW_CORE, path, reason, "Give each node 2 CPUs or more.", subject=group.name)
        elif cpus == 1:
            yield warning(Id.CPU_BELOW_CORE, path, reason, "Give each node 2 CPUs or more on such hosts.")


def _gpus(description: Description) -> Iterator[Finding]:
    vendors = gpus.vendors(description)
    undetected = len(vendors) > 1 or any(vendor not in gpus.DETECTORS for vendor in vendors)
    if undetected and not dig(description.overrides, "configFiles", "gres.conf"):
        reason = f"One AutoDetect line cannot find the GPUs of {' and '.join(vendors)}."
        yield conflict("slipway_nodes", reason, "Give your own gres.conf in slipway_overrides.configFiles.")


def _login(description: Description) -> Iterator[Finding]:
    for index, group in enumerate(description.login.groups):
        if group.user_pods:
            reason = "Slinky has no login pods for single users."
            yield unsupported(f"slipway_login.groups[{index}].user_pods", reason, "Remove it, or use group_pods.")
    for login_set in login.login_sets(description):
        yield from volumes.clashes(login_set.volumes)
        spec = login.values(description, login_set)["service"]["spec"]
        if spec["type"] != "LoadBalancer" and len(spec) > 1:
            reason = "source_ranges and load_balancer_class have no effect on a Service of another type."
            yield conflict("slipway_login.service.type", reason, "Set it to LoadBalancer, or remove them.")
    if description.identity.sudo_groups and not (description.login.image or description.images.login):
        reason = "SchedMD's login image has no sudo, so the rules for these groups have no effect in it."
        fix = "Set slipway_images.login to an image with sudo."
        yield note(Id.SUDO_NOT_IN_IMAGE, "slipway_identity.sudo_groups", reason, fix)
