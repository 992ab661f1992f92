"""An external database's CA on each platform, and the consents for going without."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import apply_allow_list, blockers
from ansible_collections.slipway.slurm.plugins.module_utils._platforms import registry
from ansible_collections.slipway.slurm.plugins.module_utils._platforms.base.interface import Live

from tests.support.clusters import CERTIFICATE, SLINKY, checked, refusals
from tests.support.sunk import EIGHT, SEVEN, SIX, sunk

PLAIN = {"backend": "external", "host": "db", "password": "Mk-database"}
FILE = "/etc/ssl/database-ca/ca.crt"
PLATFORMS = [SLINKY, sunk(SIX), sunk(SEVEN), sunk(EIGHT)]


def built(base, **database):
    description, findings = checked({**base, "database": {**PLAIN, **database}})
    desired = registry.PLATFORMS[description.platform].desired(description, Live())
    secrets = {spec.name: spec.data for stage in desired.stages for spec in stage.secrets}
    ids = [each.id for each in findings if each.id.startswith("database-")]
    return desired.files["values.yaml"]["accounting"], secrets, ids


@pytest.mark.parametrize("base", PLATFORMS)
def test_going_without_a_ca_needs_consent_and_changes_no_value(base):
    _, findings = checked({**base, "database": PLAIN})
    assert [each.id for each in blockers(findings)] == ["database-unverified"]
    assert not blockers(apply_allow_list(findings, ["database-unverified"]))
    assert "ssl" not in str(built(base)[0]).lower()


@pytest.mark.parametrize("base", PLATFORMS[:3])
@pytest.mark.parametrize(
    ("given", "secret", "key"),
    [({"ca": CERTIFICATE}, "hpc-database-ca", "ca.crt"), ({"ca_secret": {"name": "own", "key": "pem"}}, "own", "pem")],
)
def test_slurmdbd_gets_the_ca_beside_its_other_parameters(base, given, secret, key):
    values, secrets, _ = built(base, **given, conf={"storageparameters": "SSL_CIPHER=x"})
    (volume,) = values.get("podSpec", values)["volumes"]
    (mount,) = values.get("slurmdbd", values)["volumeMounts"]
    assert volume["secret"] == {"secretName": secret, "items": [{"key": key, "path": "ca.crt"}]}
    assert (mount["name"], f"{mount['mountPath']}/ca.crt") == (volume["name"], FILE)
    assert (values.get("extraConfMap") or values["config"])["storageparameters"] == f"SSL_CIPHER=x,SSL_CA={FILE}"
    assert secrets.get("hpc-database-ca") == ({"ca.crt": CERTIFICATE.encode()} if "ca" in given else None)


@pytest.mark.parametrize(
    ("base", "conf", "expected"),
    [
        (SLINKY, {}, []),
        (
            {**SLINKY, "images": {"accounting": "example.org/slurmdbd:26.05-rockylinux9"}},
            {},
            ["database-partly-verified"],
        ),
        (sunk(SEVEN), {}, ["database-partly-verified"]),
        (sunk(EIGHT), {}, ["database-unverified"]),
        (sunk(EIGHT), {"StorageParameters": "SSL_CA=/in/the/image"}, ["database-partly-verified"]),
    ],
)
def test_a_slurmdbd_that_checks_less_is_named(base, conf, expected):
    values, _, ids = built(base, ca=CERTIFICATE, conf=conf)
    assert ids == expected
    assert ("ssl_verify_server_cert=1" in str(values)) == (not expected)


@pytest.mark.parametrize("base", PLATFORMS)
def test_the_bundled_database_takes_no_ca_and_no_root(base):
    assert refusals({**base, "database": {"backend": "mariadb", "ca": CERTIFICATE, "user": "root"}}) == [
        ("unsupported-setting", "slipway_database.ca"),
        ("reserved-name", "slipway_database.user"),
    ]


@pytest.mark.parametrize(
    ("scheme", "expected"), [("https", []), ("http", [("cleartext-scim", "slipway_identity.scim.url")])]
)
def test_scim_in_clear_text_needs_consent(scheme, expected):
    assert refusals(sunk(identity={"scim": {"url": f"{scheme}://scim.example.org/v2", "token": "t"}})) == expected
