"""Values as people write them for Helm, and adopting them without a cluster."""

import json
import subprocess

import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._cluster.description import with_secrets
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._core.version import Version
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.adoption import read_back
from ansible_collections.slipway.slurm.plugins.module_utils._features.adopt.matching import without_defaults
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.adoption import (
    DiscoveredCluster,
    Installation,
)
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.registry import PLATFORMS

from sandbox.tools import program
from tests.support.clusters import PUBLIC_KEY, UNCHECKED_DATABASE, checked
from tests.support.sunkcluster import Holding

SECOND_KEY = PUBLIC_KEY.replace("admin@", "leaver@").replace("Gb0Qz", "Hc1Ra")
_HOME = {"name": "home", "persistentVolumeClaim": {"claimName": "homes"}}
_HOME_MOUNT = {"name": "home", "mountPath": "/home"}
PLUGIN = {
    "fullnameOverride": "slurm",
    "configFiles": {"gres.conf": "AutoDetect=nvidia\n"},
    "controller": {"persistence": {"storageClassName": "fast"}, "extraConfMap": {"GresTypes": ["gpu"]}},
    "accounting": {"enabled": True, "storageConfig": {"passwordKeyRef": {"name": "db", "key": "password"}}},
    "nodesets": {
        "slinky": {
            "enabled": True,
            "replicas": 2,
            "slurmd": {
                "resources": {
                    "requests": {"cpu": "2", "memory": "4Gi"},
                    "limits": {"cpu": "2", "memory": "4Gi", "nvidia.com/gpu": 4},
                },
                "volumeMounts": [_HOME_MOUNT],
            },
            "extraConfMap": {"Gres": ["gpu:4"]},
            "podSpec": {"volumes": [_HOME]},
        }
    },
    "partitions": {"all": {"enabled": True, "nodesets": ["ALL"]}},
    "sssd": {"secretRef": {"name": "directory", "key": "sssd.conf"}},
    "loginsets": {
        "slinky": {
            "enabled": True,
            "login": {
                "volumeMounts": [_HOME_MOUNT, {"name": "ldap-ca", "mountPath": "/etc/ssl/ldap-ca", "readOnly": True}]
            },
            "podSpec": {"volumes": [_HOME, {"name": "ldap-ca", "secret": {"secretName": "ca"}}]},
            "rootSshAuthorizedKeys": PUBLIC_KEY,
            "service": {"spec": {"type": "ClusterIP"}},
        }
    },
}
BY_HAND = yaml.safe_load(f"""
imagePullSecrets: [{{name: registry}}]
priorityClass: {{enabled: true, create: true}}
prologScripts: {{10-note.sh: "#!/bin/bash\\necho ${{#SLURM_JOB_NAME}} {{{{ text }}}}\\n"}}
configFiles: {{cgroup.conf: "CgroupPlugin=cgroup/v2\\nConstrainCores=yes\\n", mpi.conf: "PMIxDebug=1\\n"}}
controller:
  slurmctld: {{resources: {{requests: {{cpu: 1, memory: 2Gi}}, limits: {{cpu: 2, memory: 4Gi}}}}}}
  extraConfMap: {{MaxJobCount: 2000000, MinJobAge: 600, Unused: 0, SchedulerParameters: [defer, bf_continue]}}
  replicsa: 2
accounting:
  enabled: true
  storageConfig: {{host: db.example.org, port: 3307}}
  extraConf: "PurgeJobAfter=12month\\nArchiveJobs=no"
nodesets:
  slinky: {{enabled: false}}
  gpu:
    enabled: true
    replicas: 3
    slurmd:
      image: {{repository: example.org/slurmd, tag: "25.11-cuda"}}
      resources: {{limits: {{cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}}}}
      volumeMounts: [{{name: shm, mountPath: /dev/shm}}]
    logfile: {{image: {{repository: docker.io/library/alpine, tag: latest}}}}
    extraConf: "Gres=gpu:h100:2 Weight=5"
    ssh: {{enabled: true}}
    partition: {{enabled: true}}
    podSpec:
      tolerations: [{{key: nvidia.com/gpu, operator: Exists}}]
      volumes: [{{name: shm, emptyDir: {{medium: Memory}}}}]
partitions:
  all: {{enabled: false}}
  batch: {{enabled: true, nodesets: [gpu], configMap: {{MaxTime: "1-00:00:00", OverSubscribe: true}}}}
  debug: {{enabled: true, nodesets: [ALL], config: "State=UP Default=YES"}}
loginsets:
  slinky:
    enabled: true
    rootSshAuthorizedKeys: |
      # Admins
      {PUBLIC_KEY}
      {SECOND_KEY}
  staff:
    enabled: true
    replicas: 2
    login: {{image: {{repository: example.org/login, tag: "1"}}}}
    initconf: {{image: {{repository: docker.io/library/alpine, tag: latest}}}}
""")
SHARED_DEFAULTS = {
    "nodesetDefaults": {"slurmd": {"resources": {"limits": {"cpu": 4}}}, "oversubscribeNode": True},
    "controller": {"slurmctld": {"image": {"digest": "sha256:" + "ab" * 32}}, "inplaceReconfigure": True},
    "nodesets": {"a": {}, "b": {"replicas": 0, "slurmd": {"image": "example.org/slurmd:26.05"}}},
    "partitions": {"all": {"enabled": True}},
}
# Each with its release's name, the full name that the chart makes of it, and the first chart that takes it.
SLINKY_RELEASES = {
    "defaults": ("slurm", "slurm", "1.1", {}),
    "plugin": ("terra-slurm", "slurm", "1.1", PLUGIN),
    "by-hand": ("prod", "prod-slurm", "1.1", BY_HAND),
    "shared-defaults": ("slurm", "slurm", "1.2", SHARED_DEFAULTS),
}


class WithAnySecret(Holding):
    def get(self, ref):
        keys = ("slurm.key", "jwt.key", "sssd.conf", "ca.crt", "password", "db-password")
        return {"data": dict.fromkeys(keys, "c3RvcmVk")} if ref.kind == "Secret" else super().get(ref)


def adopted(values, version="1.2.1", platform="slinky", name="slurm", release="", defaults=(), objects=()):
    """The variables that would be written, and the findings."""
    version = Version.find(version)
    origin = Installation(version, release or name, values, dict(defaults))
    variables, findings = read_back(
        DiscoveredCluster(platform, name, "hpc", version, {}), origin, WithAnySecret(*objects)
    )
    return without_defaults(variables), findings


def files_of(variables):
    """What create would apply for them."""
    description, findings = checked(variables)
    assert blockers(apply_allow_list(findings, UNCHECKED_DATABASE)) == []
    description, _ = with_secrets(description, WithAnySecret(), lambda secret: None)
    return json.loads(json.dumps(PLATFORMS[description.platform].desired(description, Holding()).files))


def template(chart, release, values):
    """The objects by kind and name."""
    command = [program("helm"), "template", release, chart, "--namespace=hpc", "--values=-", "--no-hooks"]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    documents = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in documents}


def assert_slinky_renders_the_same(chart, version, case, defaults=()):
    """Only the Secrets leave the release, and the ClusterName that the operator assumed is written out."""
    release, name, _, values = SLINKY_RELEASES[case]
    variables, _ = adopted(values, version, name=name, release=release, defaults=defaults)
    before = template(chart, release, values)
    after = template(chart, variables.get("release", name), files_of(variables)["values.yaml"])
    for secret in variables["adopted"]["secrets"]:
        del before[f"Secret/{secret}"]
    assert after[f"Controller/{name}"]["spec"].pop("clusterName") == f"hpc_{name}"
    assert after == before
