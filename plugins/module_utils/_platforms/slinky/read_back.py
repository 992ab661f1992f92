"""Slinky clusters that run, and the description that their values come to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._config.description.cluster import Description
from ..._core.objects import Object, Ref
from ..._core.tree import dig, merge, pruned
from ..base import database_tls, mariadb, read_back, sssd
from ..base.adoption import DiscoveredCluster, Installation, ReadBack, TargetValues
from ..base.interface import Live
from ..base.read_back import entries, maps, taken, unless
from . import identity, names, operator, slurm_conf
from .chart_defaults import chart_defaults
from .normal_form import NormalForm, normal_form
from .values import SCRIPTS, enabled, stamps, unstamped

# Names and Secrets come from settings, a group's size from what runs, and the banner is in no object.
_OWN = (
    *("nameOverride", "fullnameOverride", "namespaceOverride", "clusterName", "asciiArt", "slurmKey", "jwtKey", "sssd"),
    *("accounting.enabled", "accounting.storageConfig", "nodesets.*.replicas"),
)
_VENDOR_IMAGE = re.compile(r"([a-z0-9._/:-]+)/slurmctld:([0-9]{2}\.[0-9]{2}(?:\.[0-9]+)?)-ubuntu([0-9]{2}\.[0-9]{2})")


def discover(live: Live, namespace: str) -> Iterator[DiscoveredCluster]:
    for controller in live.find(names.API, "Controller", namespace):
        ref = Ref.of(controller)
        yield DiscoveredCluster("slinky", ref.name, ref.namespace, names.chart_version(controller), controller)


def read(bare: Description, origin: Installation, live: Live) -> ReadBack:
    form = normal_form(origin.values, origin.defaults or chart_defaults(bare.version))
    values = form.effective
    logins = enabled(values, "loginsets")
    shared_key = "slinky" if "slinky" in logins else min(logins, default="")
    pods = [(each, "slurmd") for each in enabled(values, "nodesets").values()]
    pods += [(logins[shared_key], "login")] if logins else []
    shared = read_back.in_all([read_back.mounts(each.get("podSpec"), each.get(name)) for each, name in pods])
    variables = merge(
        {"release": unless(origin.release, bare.name), "storage": read_back.storage(shared, names.HOME)},
        pruned(_secrets(bare, values)),
        pruned(_images(bare, values, logins.get(shared_key))),
        pruned(_control_plane(values)),
        pruned(_conf(bare, values)),
        pruned(_database(bare, values, live)),
        pruned(_workers(bare, values, live)),
        pruned(_login(bare, shared_key, logins[shared_key], shared, live) if logins else {"login": {"enabled": False}}),
        {"overrides": _other_sets(form, [key for key in logins if key != shared_key])},
    )
    goals = [
        TargetValues(unstamped, form.given, form.defaults, own=_OWN),
        TargetValues(lambda description: _gpu_values(unstamped(description)), _gpu_values(form.given), form.defaults),
        TargetValues(_all_stamps, form.stamps, respelt=("*",)),
    ]
    return _with_operator(bare, ReadBack(variables, goals), live)


def _gpu_values(values: Object) -> Object:
    """The GPU values. Ours depend on the overrides that the first goal has added, so they are fitted once more."""
    node_sets = {key: {"extraConfMap": each.get("extraConfMap")} for key, each in enabled(values, "nodesets").items()}
    return pruned({"configFiles": values.get("configFiles"), "nodesets": node_sets})


def _all_stamps(description: Description) -> Object:
    node_sets = enabled(unstamped(description), "nodesets")
    return merge(stamps(description), identity.worker_stamps(description, node_sets, None, Live()))


def _secrets(bare: Description, values: Object) -> Object:
    """Every Secret by the name that it has. Those that the chart made must be taken out of its release."""

    def reference(section: str, suffix: str, key: str) -> Object:
        given = dig(values, section, "secretRef", default={})
        return {"name": given.get("name") or f"{bare.name}-{suffix}", "key": unless(given.get("key") or key, key)}

    keys = {which: reference(f"{which}Key", f"auth-{which}", f"{which}.key") for which in ("slurm", "jwt")}
    made = [each["name"] for which, each in keys.items() if dig(values, f"{which}Key", "create")]
    conf, named = reference("sssd", "sssd-conf", "sssd.conf"), dig(values, "sssd", "secretRef", "name")
    logins, workers = enabled(values, "loginsets"), enabled(values, "nodesets")
    runs_sssd = logins or any(dig(each, "ssh", "enabled") for each in workers.values())
    pods = {**workers, **logins}.values()
    authorities = (_ca(each, "login" if each in logins.values() else "slurmd") for each in pods)
    return {
        "keys": {f"{which}_secret": each for which, each in keys.items()},
        "identity": {"sssd_secret": conf, "ca_secret": next(filter(None, authorities), None)} if runs_sssd else {},
        "adopted": {"secrets": [*made, *([conf["name"]] if runs_sssd and not named else [])]},
    }


def _ca(entry: Object, container: str) -> Object | None:
    mounts = maps(dig(entry, container, "volumeMounts"))
    mounted = [each.get("name") for each in mounts if each.get("mountPath") == sssd.CA_FOLDER]
    for volume in maps(dig(entry, "podSpec", "volumes")):
        if volume.get("name") in mounted and (name := dig(volume, "secret", "secretName")):
            keys = (each.get("key") for each in maps(dig(volume, "secret", "items")))
            return {"name": name, "key": unless(next(keys, None), sssd.CA_FILE)}
    return None


def _images(bare: Description, values: Object, login_set: Object | None) -> Object:
    """A registry and versions where slurmctld's image follows the vendor's pattern, and then what differs."""
    patterned = _patterned(bare, values)
    accounting = dig(values, "accounting", "enabled") and values["accounting"]
    running = {
        "controller": (values.get("controller"), "slurmctld"),
        "rest": (values.get("restapi"), "slurmrestd"),
        "login": (login_set, "login"),
        "accounting": (accounting, "slurmdbd"),
    }
    helper = dig(values, "controller", "logfile", "image")
    return {
        "images": {
            **{name: getattr(patterned.images, name) for name in ("registry", "slurm_version", "ubuntu_version")},
            **{name: _own_image(patterned, section, daemon) for name, (section, daemon) in running.items()},
            "helper": unless(read_back.image(helper), read_back.image(names.helper(bare)["image"])),
            "pull_policy": unless(values.get("imagePullPolicy"), "IfNotPresent"),
            "pull_secrets": read_back.pull_secrets(values),
        }
    }


def _patterned(bare: Description, values: Object) -> Description:
    image = read_back.image(dig(values, "controller", "slurmctld", "image")) or ""
    match = _VENDOR_IMAGE.fullmatch(image)
    if not match or match[2] < "25.11":
        return bare
    slurm, ubuntu = names.SLURM_AND_UBUNTU.get(bare.version.series, ("", ""))
    registry = unless(match[1], names.IMAGES)
    versions = {"slurm_version": unless(match[2], slurm), "ubuntu_version": unless(match[3], ubuntu)}
    return replace(bare, images=replace(bare.images, registry=registry, **versions))


def _own_image(patterned: Description, section: Any, daemon: str) -> Any:
    return unless(read_back.image(dig(section, daemon, "image")), read_back.image(names.image(patterned, None, daemon)))


def _placed(entry: Any) -> Object:
    labels = entries(dig(entry, "podSpec", "nodeSelector"))
    return {
        "node_selector": {key: value for key, value in labels.items() if (key, value) != ("kubernetes.io/os", "linux")},
        "tolerations": dig(entry, "podSpec", "tolerations"),
    }


def _control_plane(values: Object) -> Object:
    controller, rest = values["controller"], values["restapi"]
    state = {
        "size": dig(controller, "persistence", "resources", "requests", "storage"),
        "storage_class": unless(dig(controller, "persistence", "storageClassName"), "", "-"),
    }
    metrics = dig(controller, "metrics", "enabled")
    scraped = metrics and dig(controller, "metrics", "serviceMonitor", "enabled")
    return {
        "control_plane": {**_placed(controller), "controller": read_back.resources(controller.get("slurmctld"))},
        "storage": {"state": state},
        "rest": {
            "replicas": unless(rest.get("replicas"), 1),
            "service_type": dig(rest, "service", "spec", "type"),
            "resources": read_back.resources(rest.get("slurmrestd")),
        },
        "monitoring": {"metrics": metrics, "scrape": "prometheus" if scraped else None},
        "scripts": {setting: values.get(key) for setting, key in SCRIPTS.items()},
    }


def _conf(bare: Description, values: Object) -> Object:
    """Slurm's settings, without those that are written anyway. With no ClusterName, the operator uses the namespace."""
    backend = "external" if dig(values, "accounting", "enabled") else None
    usual = slurm_conf.slurm_conf(replace(bare, database=replace(bare.database, backend=backend)))
    given = entries(dig(values, "controller", "extraConfMap"))
    conf = {key: value for key, value in given.items() if usual.get(key) != value}
    name = values.get("clusterName") or f"{bare.namespace}_{bare.name}"
    return {
        "slurm_conf": {"ClusterName": unless(name, bare.name), **conf},
        "cgroup_conf": read_back.pairs(str(dig(values, "configFiles", "cgroup.conf", default="")).split()),
    }


def _database(bare: Description, values: Object, live: Live) -> Object:
    accounting = values["accounting"]
    if not accounting.get("enabled"):
        return {}
    storage = entries(accounting.get("storageConfig"))
    common = {
        "database": {
            "name": storage.get("database"),
            "user": unless(storage.get("username"), "slurm"),
            "conf": accounting.get("extraConfMap"),
        },
        "control_plane": {"accounting": read_back.resources(accounting.get("slurmdbd"))},
    }
    if storage.get("host") == mariadb.host(bare) and (bundled := read_back.bundled_database(bare, live)):
        return merge(common, bundled)
    server = {
        "host": database_tls.host_of(storage.get("host") or ""),
        "port": unless(storage.get("port"), mariadb.PORT),
    }
    common["database"] |= database_tls.read_back(common["database"]["conf"], dig(accounting, "podSpec", "volumes"))
    return merge(common, {"database": {"backend": "external", **server, "password_secret": storage["passwordKeyRef"]}})


def _workers(bare: Description, values: Object, live: Live) -> Object:
    groups, partitions = enabled(values, "nodesets"), enabled(values, "partitions")
    budgets = [dig(each, "updateStrategy", "rollingUpdate", "maxUnavailable") for each in groups.values()]
    return {
        "nodes": [_group(_patterned(bare, values), key, entry, live) for key, entry in sorted(groups.items())],
        "partitions": [
            read_back.partition(key, entries(not entry.get("config") and entry.get("configMap")), entry["nodesets"])
            for key, entry in partitions.items()
        ],
        "upgrade": {"max_unavailable": unless(next(iter(budgets), None), "25%")},
    }


def _group(patterned: Description, key: str, entry: Object, live: Live) -> Object:
    conf, size = entries(entry.get("extraConfMap")), read_back.size(entry.get("slurmd"))
    typed = re.fullmatch(r"gpu:([^:,]+):[0-9]+", taken(conf, "Gres") or "")
    # Somebody may have scaled it by hand, and the first run must not undo that.
    running = live.get(names.ref(patterned, "NodeSet", names.node_set(patterned, key)))
    return {
        "name": key,
        "count": dig(running, "spec", "replicas", default=entry.get("replicas", 1)),
        **size,
        "gpu_type": typed[1] if typed and "gpus" in size else None,
        "features": taken(conf, "Features"),
        "image": _own_image(patterned, entry, "slurmd"),
        **_placed(entry),
        "affinity": dig(entry, "podSpec", "affinity"),
        "runtime_class": dig(entry, "podSpec", "runtimeClassName"),
        "priority_class": dig(entry, "podSpec", "priorityClassName"),
        "share_node": entry.get("oversubscribeNode"),
        "ssh": dig(entry, "ssh", "enabled") or None,
        "conf": conf,
    }


def _login(bare: Description, key: str, entry: Object, shared: list[Object], live: Live) -> Object:
    service, lines = entry.get("service"), str(entry.get("rootSshAuthorizedKeys") or "").splitlines()
    mounts = read_back.mounts(entry.get("podSpec"), entry.get("login"))
    sudoers = Ref("v1", "ConfigMap", f"{bare.name}-sudoers", bare.namespace)
    mounted = any(dig(each, "configMap", "name") == sudoers.name for each in maps(dig(entry, "podSpec", "volumes")))
    rules = dig(live.get(sudoers), "data", "slipway", default="") if mounted else ""
    login = {
        "name": unless(key, "slinky"),
        "replicas": unless(entry.get("replicas"), 1),
        "resources": read_back.resources(entry.get("login")),
        "volumes": [each for each in mounts if each not in shared],
        "root_keys": [line for line in map(str.strip, lines) if line and not line.startswith("#")],
        "sshd_config": entry.get("extraSshdConfig"),
        **_placed(entry),
        "service": {
            "type": unless(dig(service, "spec", "type"), "ClusterIP"),
            "annotations": dig(service, "metadata", "annotations"),
            "labels": dig(service, "metadata", "labels"),
            "source_ranges": dig(service, "spec", "loadBalancerSourceRanges"),
            "load_balancer_class": dig(service, "spec", "loadBalancerClass"),
        },
    }
    return {"login": login, "identity": {"sudo_groups": re.findall(r'^"%(.+)" ALL', rules, re.MULTILINE)}}


def _other_sets(form: NormalForm, keys: list[str]) -> Object:
    """What the override checks need spelt out: the further login sets with their images, and a lack of partitions."""
    values = form.effective

    def whole(key: str) -> Object:
        images = {name: {"image": dig(values, "loginsets", key, name, "image")} for name in ("login", "initconf")}
        return merge(form.given["loginsets"][key], {"enabled": True, **images})

    return {
        **({"loginsets": {key: whole(key) for key in keys}} if keys else {}),
        **({} if enabled(values, "partitions") else {"partitions": {"all": {"enabled": False}}}),
    }


def _with_operator(bare: Description, reading: ReadBack, live: Live) -> ReadBack:
    """`reading` with the operator, whose values must not change: a revision replaces the webhook's certificate."""
    release = read_back.operator_release(bare, reading, live, operator.deployments(live) or [], operator.OPERATOR)
    values = release.record.values if release else {}
    if not release or release.version.series != bare.version.series or dig(values, "crds", "enabled"):
        return reading.with_operator({"manage": False})
    crds = next(iter(live.peek_one(operator.NODE_SET_CRD) or []), None)
    beside = read_back.helm_owner(crds) == (operator.CRDS, release.record.namespace)
    settings = {
        **read_back.operator(release, bare.version, operator.namespace(bare)),
        "crds": unless(beside and names.chart_version(crds) in (None, release.version), True),
        "cert_manager": dig(values, "certManager", "enabled", default=True) or None,
    }
    return reading.with_operator(settings, TargetValues(operator.values, values, operator=True))
