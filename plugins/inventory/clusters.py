DOCUMENTATION = r"""
name: clusters
short_description: The Slurm clusters in kubeconfig contexts
version_added: 0.1.0
description:
  - Finds Slinky, SUNK and SunkCluster clusters, and makes each a host of the group C(slurm_clusters).
  - Groups them by platform and version, as in C(slinky), C(slinky_1), C(slinky_1_2) and C(slinky_1_2_1).
  - A host has C(slipway_platform), C(slipway_version), C(slipway_name), C(slipway_namespace) and
    C(slipway_kubernetes). That names a cluster and does not describe it; the C(adopt) playbook writes the rest.
    Until the host has C(slipway_nodes) or C(slipway_adopted), every other playbook refuses it.
  - The file's name must end in C(slipway.yml) or C(slipway.yaml).
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: The plugin's name.
    required: true
    choices: [slipway.slurm.clusters]
  kubeconfig:
    description:
      - The kubeconfig, or several joined by C(:). A relative path starts at the inventory file's folder.
      - Default is C(K8S_AUTH_KUBECONFIG), C(KUBECONFIG), then C(~/.kube/config).
    type: str
  contexts:
    description: The contexts to look in, by name or with C(*). Default is all.
    type: list
    elements: str
    default: []
  namespaces:
    description: The namespaces to look in, for an account that may not list in all. Default is all.
    type: list
    elements: str
    default: []
  hostname:
    description: A host's name, from C({context}), C({namespace}), C({name}) and C({platform}).
    type: str
    default: "{context}.{namespace}.{name}"
  unreachable:
    description:
      - What a context that cannot be read does.
      - With V(host) it becomes a host of its name, on which every playbook fails while the other clusters go on.
      - With V(warn) its clusters are left out, and with V(fail) there is no inventory.
      - An incomplete result is never cached.
    type: str
    choices: [host, warn, fail]
    default: host
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
# fleet.slipway.yml
plugin: slipway.slurm.clusters
contexts: [prod-*]
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/slipway/inventory
keyed_groups:
  - {key: slipway_kubernetes.context, prefix: context}
groups:
  needs_upgrade: slipway_platform == "sunk" and slipway_version is version("8.0.0", "<")
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..module_utils._core.errors import missing_package
from ..module_utils._core.findings import Failure, Finding, Id, blocker
from ..module_utils._features.adopt.fleet import InventoryCluster, kubeconfig_paths, search

GROUP = "slurm_clusters"
_CACHE_FORMAT = 1


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "slipway.slurm.clusters"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("slipway.yml", "slipway.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        given = self.get_option("kubeconfig")
        kubeconfig = kubeconfig_paths(given, Path(path).absolute().parent, os.environ)
        try:
            clusters, unread = self._clusters(path, kubeconfig, cache)
            hosts = self._named(clusters)
        except Failure as failure:
            raise AnsibleParserError(str(failure)) from None
        except ModuleNotFoundError as error:
            raise AnsibleParserError(str(missing_package(error.name or "", sys.executable))) from None
        self.inventory.add_group(GROUP)
        # On the group, so that a host's own variables or group_vars can send it through a bastion.
        self.inventory.set_variable(GROUP, "ansible_connection", "local")
        self.inventory.set_variable(GROUP, "ansible_python_interpreter", sys.executable)
        for host, cluster in hosts.items():
            self._add(host, cluster, {"kubeconfig": kubeconfig} if given else {})
        for finding in unread if self.get_option("unreachable") == "host" else ():
            self.inventory.add_host(host := _host_name(finding.path.removeprefix("context ")), GROUP)
            # Without braces, which Ansible would take for a template.
            self.inventory.set_variable(host, "slipway_unreachable", re.sub("[{}]", "", finding.reason))

    def _clusters(self, path: str, kubeconfig: str, from_cache: bool) -> tuple[list[InventoryCluster], list[Finding]]:
        contexts, namespaces = self.get_option("contexts"), self.get_option("namespaces")
        key, question = self.get_cache_key(path), json.dumps([_CACHE_FORMAT, kubeconfig, contexts, namespaces])
        stored = self.cache.get(key) if self.get_option("cache") and from_cache else None
        if stored and stored["question"] == question:
            return [InventoryCluster(**each) for each in stored["clusters"]], []
        clusters, unread = search(kubeconfig, contexts, namespaces, os.environ)
        if unread and self.get_option("unreachable") == "fail":
            raise Failure(*unread)
        for finding in unread:
            self.display.warning(str(finding))
        if self.get_option("cache") and not unread:
            self.cache[key] = {"question": question, "clusters": [vars(each) for each in clusters]}
        return clusters, unread

    def _named(self, clusters: list[InventoryCluster]) -> dict[str, InventoryCluster]:
        pattern, hosts = self.get_option("hostname"), dict[str, InventoryCluster]()
        fix = "Use {context}, {namespace}, {name} and {platform}, so that each cluster gets a name of its own."
        if not re.fullmatch(r"([^{}]|\{(context|namespace|name|platform)\})+", pattern):
            raise Failure(blocker(Id.INVALID_VALUE, "hostname", f"'{pattern}' has an unknown field.", fix))
        for cluster in clusters:
            host = _host_name(pattern.format_map(vars(cluster)))
            if hosts.setdefault(host, cluster) != cluster:
                raise Failure(blocker(Id.DUPLICATE, "hostname", f"Two clusters would be named {host}.", fix))
        return hosts

    def _add(self, host: str, cluster: InventoryCluster, connection: dict[str, str]) -> None:
        variables: dict[str, Any] = {
            "slipway_platform": cluster.platform,
            **({"slipway_version": cluster.version} if cluster.version else {}),
            "slipway_name": cluster.name,
            "slipway_namespace": cluster.namespace,
            "slipway_kubernetes": {**connection, "context": cluster.context},
            "slipway_discovered": True,
        }
        self.inventory.add_host(host, GROUP)
        for name, value in variables.items():
            self.inventory.set_variable(host, name, value)
        numbers = cluster.version.split(".") if cluster.version else []
        for group in dict.fromkeys("_".join([cluster.platform, *numbers[:count]]) for count in range(4)):
            self.inventory.add_host(host, self.inventory.add_group(group))
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), {}, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, host, strict)


def _host_name(text: str) -> str:
    """A context may be an ARN, whose colons and slashes would break host patterns and file names."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", text)
