"""No setting is dropped: on every platform, it changes the output or is refused by name."""

import re
from functools import cache

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.description import with_secrets
from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import RUN_SETTINGS
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.containers import ListOf, section_of
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.scalars import Choice
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._features.render.files import render
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from scripts.samples import samples
from tests.support.clusters import CERTIFICATE, PUBLIC_KEY, checked
from tests.support.settings import SETTINGS, with_setting

# These steer an operation on a running cluster, and its own tests cover them.
OF_OPERATIONS = (
    *RUN_SETTINGS,
    "adopted",
    "accounts",
    "adopted",
    "verify",
    "upgrade",
    "identity.create_homes",
    "platform",
)
KEYS = [
    key
    for key, setting in SETTINGS.items()
    if not section_of(setting.type) or key.endswith("_secret")
    if not any(f"{key}.".startswith(f"{each}.") for each in OF_OPERATIONS) or key == "upgrade.max_unavailable"
    if "_secret." not in key
]
ANY_TYPE = ["other", "/other", "/other/%u", "3Ti", 3, True, False, "example.org/other:1", "https://example.org/other"]
ANY_TYPE += ["ldaps://other", "192.0.2.0/24", PUBLIC_KEY, CERTIFICATE, {"Weight": "3"}, {"a": "#!/bin/sh"}]
SECRET_KEYS = [setting.type.key for key, setting in SETTINGS.items() if key.endswith("_secret")]
BESIDE = {"claim": {"size": None}, "packages": {"script": None, "type": "oneshot", "timeout_up": None}}
PARTICULAR = {
    "slurm_conf": [{"KillWait": "3"}],
    "cgroup_conf": [{"ConstrainCores": "no"}],
    "database.conf": [{"CommitDelay": "3"}],
    "partitions.conf": [{"PriorityTier": "3"}],
    "version": ["1.2.0", "8.2.0"],
    "operator.version": ["1.2.0", "8.2.0", "7.5.0", "6.6.0"],
    "images.slurm_version": ["25.11.99-coreweave.1", "26.05.1"],
    "images.ubuntu_version": ["22.04"],
    "images.cuda_version": ["13.1"],
    "control_plane.protocol_version": ["25.05", "25_05"],
    "nodes.instance_type": ["a100"],
    "nodes.gpu_resource": ["amd.com/gpu"],
    "nodes.definitions": ["h100"],
    "partitions.nodes": ["cpu"],
    "s6.depends": ["first"],
    "s6.targets": ["login"],
    "overrides": [{"asciiArt": False}, {"slurmConfig": {"KillWait": "3"}}],
}


class AnySecret(Live):
    def get(self, ref):
        return {"data": dict.fromkeys(SECRET_KEYS, "c3RvcmVk")}


def output(description, applications):
    """All that a run would apply, the values that a repr hides included."""
    description, _ = with_secrets(description, AnySecret(), lambda secret: None)
    desired = PLATFORMS[description.platform].desired(description, Live())
    releases = [
        (stage.release, stage.release.values, stage.release.chart.password) for stage in desired.stages if stage.release
    ]
    beside = [(stage.objects, [(each, each.data) for each in stage.secrets]) for stage in desired.stages]
    # An external server is tested from a pod with this image and this CA.
    client = [description.images.database, description.database.ca] if desired.backend == "external" else None
    return repr([releases, beside, desired.findings, applications and render(description)[0], client])


def changed(sample, key, value):
    """Without the settings that this one stands in for, and with those that it cannot do without."""
    section, _, name = key.rpartition(".")
    for sibling, other in BESIDE.get(name, {name.removesuffix("_secret"): None}).items():
        if f"{section}.{sibling}" in SETTINGS:
            sample = with_setting(sample, f"{section}.{sibling}", other)
    if section.endswith("volumes"):
        sample = with_setting(
            with_setting(sample, f"{section}.path", "/mine"), f"{section}.size", None if name == "claim" else "1Ti"
        )
    if name.startswith("sssd"):
        sample = with_setting(sample, "identity.ldap", None)
    return with_setting(sample, key, value)


def names(finding, key):
    """The finding is at this setting, or at one beside it that it cannot do without."""
    path = re.sub(r"\[\d+\]", "", finding.path).removeprefix("slipway_")
    return path.split(".")[0] == key.split(".")[0] or key.split(".")[-1] in f"{finding.reason} {finding.fix}"


@cache
def values_for(key):
    kind = SETTINGS[key].type
    kind = kind.item if isinstance(kind, ListOf) else kind
    candidates = PARTICULAR.get(key) or (kind.choices if isinstance(kind, Choice) else ANY_TYPE)
    readable = [value for value in candidates if is_readable(key, value)]
    return readable if key in PARTICULAR or isinstance(kind, Choice) else readable[:2]


def is_readable(key, value):
    faults = []
    SETTINGS[key].type.read(value, key, faults, None)
    return not faults


@cache
def outcomes(platform):
    """For each key, what became of it in each sample: `effect`, `refused` or `dropped`."""
    found = {key: [] for key in KEYS}
    for sample in samples(platform):
        base, findings = checked(sample)
        assert blockers(apply_allow_list(findings, base.allow)) == []
        before = {applications: output(base, applications) for applications in (False, True)}
        for key in KEYS:
            applications = key.startswith(("argocd", "delivery"))
            tried = set()
            for value in values_for(key):
                description, findings = checked(changed(sample, key, value))
                if stopped := blockers(apply_allow_list(findings, ["cleartext-ldap", "database-unverified"])):
                    tried.add("refused" if any(names(each, key) for each in stopped) else "unnamed")
                elif description != base:
                    tried.add("effect" if output(description, applications) != before[applications] else "same")
                if "effect" in tried:
                    break
            # A value that only spells out the default changes nothing, so it is enough that another does.
            found[key].append(next((each for each in ("effect", "refused") if each in tried), f"dropped {tried}"))
    return found


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_setting_changes_the_output_or_is_refused_by_name(platform):
    assert {key: each for key, each in outcomes(platform).items() if set(each) - {"effect", "refused"}} == {}


def test_the_walk_sees_each_plain_setting_take_effect_somewhere():
    """So that a refusal for some other reason cannot hide a dropped one."""
    unseen = [key for key in KEYS if not any("effect" in outcomes(platform)[key] for platform in PLATFORMS)]
    assert " ".join(unseen) == ""
