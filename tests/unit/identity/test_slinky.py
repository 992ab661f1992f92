"""Slinky's sssd.conf, and the restarts that follow a change to it."""

import hashlib
from configparser import RawConfigParser

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.tree import dig, merge
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.slinky.identity import CONF_HASH

from tests.support.clusters import CERTIFICATE, SLINKY, checked, refusals, secret
from tests.support.modules import obj
from tests.support.sunk import Listed

REVISION = "slipway.slurm/sssd-revision"
LDAP = {"uri": "ldaps://ldap.example.org", "base": "dc=org", "bind_dn": "cn=reader,dc=org", "bind_password": "first"}
NODES = [{"name": "cpu", "count": 1}, {"name": "ssh", "count": 1, "ssh": True}]


class Running(Listed):
    def find(self, api_version, kind, namespace="", labels=""):
        return super().find(api_version, kind, namespace)


def desired(live=None, ca=None, **ldap):
    description, _ = checked({**SLINKY, "nodes": NODES, "identity": {"ldap": {**LDAP, **ldap}, "ca": ca}})
    return registry.PLATFORMS["slinky"].desired(description, live or Live())


def conf(**ldap):
    specs = (spec for stage in desired(**ldap).stages for spec in stage.secrets)
    return next(spec.data["sssd.conf"] for spec in specs if spec.name == "hpc-sssd")


def running(template, pod, password):
    """A worker that started with this password, at revision `pod` of a NodeSet that is at `template`."""
    marks = {CONF_HASH: hashlib.sha256(conf(bind_password=password)).hexdigest(), REVISION: pod}
    spec = {"template": {"metadata": {"annotations": {REVISION: template}}}}
    return Running(
        [
            obj("NodeSet", "hpc-worker-ssh", "slurm", "slinky.slurm.net/v1beta1", spec=spec),
            obj("Pod", "hpc-worker-ssh-0", "slurm", metadata={"annotations": marks}),
            secret("hpc-sssd", "slurm", **{"sssd.conf": conf().decode()}),
        ]
    )


def test_odd_text_stays_text():
    password = "p\"a's%s $HOME #x,y;[z]\\ ü"
    parser = RawConfigParser()
    parser.read_string(conf(bind_password=password, base="ou=who?one?(uid=*),dc=org").decode())
    assert parser["domain/LDAP"]["ldap_default_authtok"] == password
    assert parser["domain/LDAP"]["ldap_search_base"] == r"ou=who\3Fone\3F(uid=*),dc=org"


@pytest.mark.parametrize(
    ("identity", "refusal"),
    [
        ({"ldap": {"bind_password": "a\nldap_uri = x"}}, ("unusable-password", "slipway_identity.ldap.bind_password")),
        ({"ldap": {"base": "dc=org\n[sssd]"}}, ("invalid-value", "slipway_identity.ldap.base")),
        ({"sudo_groups": ['x" ALL=(ALL) ALL #']}, ("invalid-value", "slipway_identity.sudo_groups[0]")),
    ],
)
def test_text_that_a_file_cannot_hold_is_refused_by_name(identity, refusal):
    assert refusals({**SLINKY, "identity": merge({"ldap": LDAP}, identity)}) == [refusal]


@pytest.mark.parametrize(
    ("template", "pod", "has", "described", "wanted"),
    [
        (None, None, "first", "first", None),
        (None, None, "first", "second", "r1"),
        ("r1", None, "first", "second", "r1"),
        ("r1", "r1", "second", "third", "r2"),
        ("r1", "r1", "first", "(hidden)", "r1"),
        ("r1", "r1", "older", "(hidden)", "r2"),
    ],
    ids=["unchanged", "changed", "rolling", "changed again", "from the record", "after a killed run"],
)
def test_only_workers_with_a_stale_sssd_conf_roll(template, pod, has, described, wanted):
    sets = desired(running(template, pod, has), bind_password=described).files["values.yaml"]["nodesets"]
    assert dig(sets, "ssh", "metadata", "annotations", REVISION) == wanted
    assert "metadata" not in sets["cpu"]


def test_the_values_follow_the_ca_and_say_nothing_of_the_password():
    old, new = (desired(ca=CERTIFICATE.replace("MIIB", text)).files["values.yaml"] for text in ("MIIB", "MIIC"))
    assert {key for key in old if old[key] != new[key]} == {"loginsets", "nodesets"}
    assert old["nodesets"]["cpu"] == new["nodesets"]["cpu"]
    assert desired(bind_password="second").files == desired().files


def test_a_login_set_is_waited_for_until_it_has_the_new_file():
    wanted = desired()
    target = next(each for stage in wanted.stages for each in stage.waits if each.name == "hpc-login-slinky")
    stamp = wanted.files["values.yaml"]["loginsets"]["slinky"]["metadata"]["annotations"]
    counts = dict.fromkeys(
        ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "observedGeneration"), 1
    )

    def lacks(password):
        marks = {**stamp, CONF_HASH: hashlib.sha256(conf(bind_password=password)).hexdigest()}
        spec = {"replicas": 1, "template": {"metadata": {"annotations": marks}}}
        return target.test(obj("Deployment", "x", api="apps/v1", metadata={"generation": 1}, spec=spec, status=counts))

    assert "sssd.conf" in lacks("older")
    assert lacks("first") is None
