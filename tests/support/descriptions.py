"""Generated descriptions: for each platform, a version, node groups and further sections."""

from hypothesis import strategies as st

from tests.support.adoption import SECOND_KEY
from tests.support.certificates import certificate
from tests.support.clusters import PUBLIC_KEY
from tests.support.sunkcluster import CONTROL


def some(**optional):
    return st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in optional.items()})


def groups(**optional):
    def named(entries):
        return [{"name": name, "count": count, **more} for name, (count, more) in zip("abc", entries, strict=False)]

    return st.lists(st.tuples(st.integers(0, 3), some(**optional)), min_size=1, max_size=3).map(named)


# A run asks the directory that is described, so it is on loopback, where nothing answers.
LDAP = {"uri": "ldaps://127.0.0.1:9", "base": "dc=example", "bind_dn": "cn=reader", "bind_password": "hunter2x"}
DATABASE = {"backend": "external", "host": "127.0.0.1", "password": "hunter2y", "port": 3307}
TOLERATIONS = [[{"key": "dedicated", "operator": "Exists"}]]
NODES = {
    "cpu": [2, "8", "2500m"],
    "memory": ["16Gi"],
    "gpus": [0, 4],
    "features": [["fast", "ib"]],
    "image": ["example.org/slurmd:25.11"],
    "node_selector": [{"pool": "hpc"}],
    "tolerations": TOLERATIONS,
    "conf": [{"Weight": 5}],
}
BY_HELM = {
    "partitions": [
        [{"name": "batch", "nodes": ["a"], "max_time": "1-00:00:00"}, {"name": "debug", "default": True}],
        [{"name": "all", "conf": {"PriorityTier": 2}}],
    ],
    "storage": [
        {"home": {"claim": "homes"}, "state": {"size": "8Gi", "storage_class": "fast"}},
        {"home": {"size": "1Ti", "path": "/users"}, "shared": [{"path": "/data", "claim": "d", "read_only": True}]},
    ],
    "slurm_conf": [{"MaxJobCount": 50000, "ClusterName": "other"}, {"ReturnToService": 1}, {"PrologFlags": ""}],
    "cgroup_conf": [{"ConstrainDevices": True}],
    "control_plane": [{"controller": {"cpu": 2, "memory": "4Gi"}, "node_selector": {"a": "b"}}],
    "upgrade": [{"max_unavailable": 2}, {"max_unavailable": "50%"}],
    "images": [{"registry": "example.org/mirror"}, {"pull_secrets": ["registry"], "controller": "example.org/c:1"}],
    "database": [
        DATABASE,
        {**DATABASE, "ca": certificate(365).decode(), "conf": {"StorageParameters": "SSL_CIPHER=x"}},
    ],
    "rest": [{"enabled": True, "replicas": 2}],
}
SCRIPT = {"10-a.sh": "#!/bin/sh\ntrue\n"}
S6 = [[{"name": "agent", "type": "longrun", "targets": ["compute", "login"], "script": "run", "timeout_up": 1000}]]
SLINKY = st.tuples(
    st.sampled_from(["1.1.2", "1.2.1"]),
    groups(**NODES, ssh=[True], runtime_class=["nvidia"]),
    some(
        **BY_HELM,
        scripts=[{"prolog": SCRIPT, "controller_epilog": SCRIPT}],
        identity=[{"ldap": LDAP, "ca": certificate(365).decode()}, {"sssd_secret": "mine", "sudo_groups": ["admins"]}],
        monitoring=[{"metrics": True}],
        login=[
            {"enabled": True, "root_keys": [PUBLIC_KEY, SECOND_KEY], "replicas": 2, "name": "front"},
            {"groups": [{"name": "ml", "group_pods": True}], "service": {"type": "LoadBalancer"}},
        ],
        overrides=[{"nodesets": {"a": {"slurmd": {"env": [{"name": "A", "value": "b"}]}}}}],
    ),
)
SUNK = st.tuples(
    st.sampled_from(["6.10.0", "7.6.1", "8.0.0", "8.3.0"]),
    groups(**NODES, definitions=[["epyc"]], instance_type=["gd-8xh100ib-i128"]),
    some(
        **BY_HELM,
        scripts=[{"prolog": SCRIPT}],
        s6=S6,
        outside_coreweave=[True],
        scheduler=[{"enabled": True, "namespaces": ["ml"]}],
        identity=[{"ldap": LDAP, "sudo_groups": ["admins"]}, {"scim": {"url": "https://127.0.0.1:9", "token": "t"}}],
        login=[{"groups": ["users"], "resources": {"cpu": 2}}, {"service": {"type": "ClusterIP"}}],
    ),
)
SUNK_CLUSTER = st.tuples(
    st.sampled_from(["8.0.0", "8.3.0"]),
    groups().map(lambda found: [CONTROL, *({**each, "instance_type": "epyc"} for each in found)]),
    some(
        s6=S6,
        images=[{"cuda_version": "13.1"}, {"ubuntu_version": "22.04"}],
        storage=[{"home": {"size": "1Ti"}, "shared": [{"path": "/mnt/data", "size": "1Ti"}]}],
        slurm_conf=[{"MaxJobCount": 50000}],
        scheduler=[{"enabled": True}],
        login=[{"groups": ["users", {"name": "ops", "user_pods": False}], "resources": {"cpu": 2, "memory": "4Gi"}}],
        overrides=[{"future": {"field": 1}}],
    ),
)
