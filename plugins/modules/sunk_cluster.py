#!/usr/bin/python

DOCUMENTATION = r"""
module: sunk_cluster
short_description: Create, change or delete a CoreWeave SunkCluster
version_added: 0.1.0
description:
  - The options are the fields of the SunkCluster resource, in snake case, and describe the whole cluster. An option
    that is left out gets the resource's default. The schema that the cluster serves decides the manifest's shape.
  - Refuses a changed instance type, a shrinking volume, a cluster with no control plane and a downgrade. Before a
    node group shrinks, Slurm is asked whether that would end a job.
  - An upgrade, the removal of a node group and the deletion of the cluster must be named in O(allow).
options:
  name:
    description: The SunkCluster's name.
    type: str
    required: true
  namespace:
    description: Its namespace, which is created if it is missing.
    type: str
    default: tenant-slurm
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
  sunk_version:
    description: The SUNK release, 8.0.0 or later. Required when O(state=present).
    type: str
  slurm_version:
    description: The Slurm build. By default that of O(sunk_version); needed only for a release newer than this module.
    type: raw
  cuda_version:
    description: The workers' CUDA version, V(13.0) or V(13.1). The resource's default is V(13.0).
    type: raw
  ubuntu_version:
    description: The images' Ubuntu version, V(22.04) or V(24.04). The resource's default is V(24.04).
    type: raw
  nodes:
    description: Node groups, each a NodePool. One must host the control plane.
    type: list
    elements: dict
    suboptions:
      name: {description: The name of the group and its NodePool., type: str, required: true}
      instance_type: {description: The CoreWeave instance type. It cannot change., type: str, required: true}
      count: {description: How many nodes., type: int, required: true}
      control_plane: {description: Whether it hosts Slurm's control plane., type: bool, default: false}
  storage:
    description: Shared volumes. None can shrink.
    type: dict
    suboptions:
      home_dir:
        description: Home directories. The resource's default is 2Ti at C(/mnt/home).
        type: dict
        suboptions: &volume
          path: {description: Where it is mounted., type: str, required: true}
          size: {description: Its size as a Kubernetes quantity., type: str, required: true}
      additional_mounts:
        description: More volumes.
        type: list
        elements: dict
        suboptions: *volume
  login:
    description: Login pods.
    type: dict
    suboptions:
      groups:
        description: The groups whose members may log in.
        type: list
        elements: dict
        suboptions:
          name: {description: The group's name., type: str, required: true}
          user_pods: {description: Give each member a pod. The resource's default is true., type: bool}
          group_pod: {description: Give the group a pod. The resource's default is true., type: bool}
      sudo_groups: {description: Groups whose members may use sudo on login pods., type: list, elements: str}
      access:
        description: Access to both kinds of pod.
        type: dict
        suboptions: &access
          annotations: {description: Annotations that control access., type: dict}
      user_pods:
        description: The pods of single users.
        type: dict
        suboptions: &pods
          resources:
            description: Each pod's requests.
            type: dict
            suboptions:
              cpu: {description: CPUs as a Kubernetes quantity., type: raw}
              memory: {description: Memory as a Kubernetes quantity., type: raw}
          access:
            description: Access to this kind of pod. Only the newer shape of the resource lets the two kinds differ.
            type: dict
            suboptions: *access
      group_pods:
        description: The pods of groups.
        type: dict
        suboptions: *pods
  s6:
    description: s6 services. Each has either a script or packages.
    type: list
    elements: dict
    suboptions:
      name: {description: The service's name., type: str, required: true}
      type: {description: Whether it runs once or stays., type: str, choices: [oneshot, longrun], required: true}
      targets: {description: Where it runs., type: list, elements: str, choices: [login, compute], required: true}
      script: {description: What to run., type: str}
      packages: {description: Packages that a oneshot service installs., type: list, elements: str}
      depends: {description: Services that come first., type: list, elements: str}
      timeout_up: {description: Milliseconds to start. A oneshot script needs it., type: int}
      timeout_down: {description: Milliseconds to stop. A longrun service needs this or the other., type: int}
  slurm_config:
    description: Keys for slurm.conf.
    type: dict
  scheduler:
    description: SUNK's pod scheduler, which by default is off.
    type: dict
    suboptions: &switch
      enabled: {description: Whether it runs., type: bool}
  nvidia_device_plugin:
    description: NVIDIA's device plugin, which by default is on.
    type: dict
    suboptions: *switch
  cert_manager:
    description: cert-manager, which by default is on. Only the older shape of the resource has it.
    type: dict
    suboptions: *switch
  wait:
    description: Wait until the cluster is ready and every node has the current revision, or until it is gone.
    type: bool
    default: true
  wait_timeout:
    description: Seconds that a wait may take. CoreWeave allows about 40 minutes for a new cluster.
    type: int
    default: 3600
extends_documentation_fragment:
  - slipway.slurm.connection
  - slipway.slurm.connection.attributes
  - slipway.slurm.connection.allow
"""

EXAMPLES = r"""
- name: Create a cluster with four H100 nodes
  slipway.slurm.sunk_cluster:
    name: training
    sunk_version: 8.0.0
    nodes:
      - {name: control-plane, instance_type: cd-gp-a192-genoa, count: 2, control_plane: true}
      - {name: gpu, instance_type: gd-8xh100ib-i128, count: 4}
    storage:
      home_dir: {path: /mnt/home, size: 1Ti}
    login:
      groups:
        - {name: slurm-users, user_pods: false}

- name: Delete it, with its jobs
  slipway.slurm.sunk_cluster:
    name: training
    state: absent
    allow: [deletes-stateful:SunkCluster/training]
"""

RETURN = r"""
changes:
  description: Each object that changes, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with its C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
conditions:
  description: The SunkCluster's status conditions when the module ends.
  returned: success
  type: list
  elements: dict
"""

from typing import Any

from ..module_utils._ansible.task import RESOURCE_OPTIONS, Context, Outcome, Params, Task
from ..module_utils._core.objects import Ref
from ..module_utils._core.tree import dig
from ..module_utils._features.sunk_cluster import operation
from ..module_utils._platforms.coreweave.kinds import API
from ..module_utils._platforms.sunkcluster.shapes import KIND, NAMESPACE


def run(params: Params, context: Context) -> Outcome:
    result = operation.manage(context, params, {field: params[field] for field in _FIELDS})
    found = None if result.failed else context.kube.get(Ref(API, KIND, params["name"], params["namespace"]))
    return Outcome(result.plan, {"conditions": dig(found, "status", "conditions", default=[])}, changed=result.wrote)


def _section(**options: Any) -> dict[str, Any]:
    return {"type": "dict", "options": options}


def _sections(**options: Any) -> dict[str, Any]:
    return {"type": "list", "elements": "dict", "options": options}


_NAME = {"type": "str", "required": True}
_NAMES = {"type": "list", "elements": "str"}
_VOLUME = {"path": _NAME, "size": _NAME}
_ACCESS = _section(annotations={"type": "dict"})
_PODS = _section(resources=_section(cpu={"type": "raw"}, memory={"type": "raw"}), access=_ACCESS)
_SWITCH = _section(enabled={"type": "bool"})
_FIELDS = {
    "sunk_version": {"type": "str"},
    # Raw, since YAML reads an unquoted 24.10 as a number, which Ansible would spell 24.1.
    "slurm_version": {"type": "raw"},
    "cuda_version": {"type": "raw"},
    "ubuntu_version": {"type": "raw"},
    "nodes": _sections(
        name=_NAME,
        instance_type=_NAME,
        count={"type": "int", "required": True},
        control_plane={"type": "bool", "default": False},
    ),
    "storage": _section(home_dir=_section(**_VOLUME), additional_mounts=_sections(**_VOLUME)),
    "login": _section(
        groups=_sections(name=_NAME, user_pods={"type": "bool"}, group_pod={"type": "bool"}),
        sudo_groups=_NAMES,
        access=_ACCESS,
        user_pods=_PODS,
        group_pods=_PODS,
    ),
    "s6": _sections(
        name=_NAME,
        type={**_NAME, "choices": ["oneshot", "longrun"]},
        targets={**_NAMES, "choices": ["login", "compute"], "required": True},
        script={"type": "str"},
        packages=_NAMES,
        depends=_NAMES,
        timeout_up={"type": "int"},
        timeout_down={"type": "int"},
    ),
    "slurm_config": {"type": "dict"},
    "scheduler": _SWITCH,
    "nvidia_device_plugin": _SWITCH,
    "cert_manager": _SWITCH,
}

TASK = Task(
    argument_spec={
        **RESOURCE_OPTIONS,
        **_FIELDS,
        "name": _NAME,
        "namespace": {"type": "str", "default": NAMESPACE},
        "wait": {"type": "bool", "default": True},
        "wait_timeout": {"type": "int", "default": 3600},
    },
    run=run,
    rules={"required_if": [("state", "present", ("sunk_version",))]},
    preload=("kubernetes",),
)

if __name__ == "__main__":
    TASK.main()
