"""Vendors' kinds and API groups appear only in their platforms, and in the features that are about one vendor."""

import re

from ansible_collections.slipway.slurm.plugins.module_utils._platforms import kind_registry, registry

from sandbox.state import CHECKOUT

SOURCE = CHECKOUT / "plugins/module_utils"
ABOUT_A_VENDOR = (
    *(f"_platforms/{name}/" for name in (*registry.PLATFORMS, "coreweave")),
    "_platforms/registry.py",
    *(f"_features/{name}/" for name in ("migrate/sunk8", "migrate_values", "sunk_cluster")),
    # These document the public settings and findings. `_slurm/conf` knows slurm.conf's own NodeSet lines.
    *("_config/", "_core/catalogue.py", "_slurm/conf/"),
)
# These are also ordinary words, so they count only as whole strings.
WORDS = {"Controller", "Accounting"}
# MariaDB is also the name of the server that any platform may use.
KINDS = {*(kind.name for kind in kind_registry.KINDS), "LoginSet", "RestApi"} - {"MariaDB"}
GROUPS = {kind.api_version.partition("/")[0] for kind in kind_registry.KINDS}
VENDORS = re.compile(
    "|".join([*(f"[\"']{kind}[\"']" if kind in WORDS else rf"\b{kind}s?\b" for kind in KINDS), *map(re.escape, GROUPS)])
)


def mentions():
    for path in SOURCE.rglob("*.py"):
        yield from ((str(path.relative_to(SOURCE)), found) for found in VENDORS.findall(path.read_text()))


def test_no_kind_or_api_group_of_a_vendor_is_outside_its_platform():
    found = set(mentions())
    assert ("_platforms/slinky/kinds.py", "NodeSet") in found
    assert {(file, text) for file, text in found if not file.startswith(ABOUT_A_VENDOR)} == set()


def test_the_deletion_guard_knows_every_platforms_kinds():
    assert {kind for platform in registry.PLATFORMS.values() for kind in platform.kinds} == set(kind_registry.KINDS)
