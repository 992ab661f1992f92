"""Changes to the directory, and to how a cluster uses it."""

import pytest

from sandbox.directory import LDAP_HOST, SCIM_TOKENS, SERVICE_NAME, openldap
from sandbox.directory.people import Person
from sandbox.state import ADDRESS
from tests.support.logins import ODD_PASSWORD, found
from tests.support.modules import changed, obj, ok


def replaced(before, after):
    """The containers that name the pods which are new."""
    return sorted(pod["spec"]["containers"][0]["name"] for uid, pod in after.items() if uid not in before)


def test_a_newcomer_gets_a_home_and_loses_access_when_deactivated(clusters, directories):
    directories.put("zoe", uid=2100, groups=["slurm-users"], active=True)
    directories.put("linked", uid=2099, groups=["slurm-users"], active=True)
    for cluster in clusters.values():
        cluster.as_root(
            f"mkdir /tmp/target && ln -s /tmp/target {cluster.home}/linked && chmod 711 {cluster.home}/carol"
        )
        rehearsal = ok(cluster.run(check=True))
        assert [change["detail"] for change in rehearsal["changes"]] == ["makes 1 home: zoe"]
        assert "zoe" not in cluster.as_root(f"ls {cluster.home}")
        assert ok(cluster.run())["changes"] == rehearsal["changes"]
        modes = cluster.as_root(f"cd {cluster.home} && stat -c '%u %a' zoe carol /tmp/target").splitlines()
        assert modes == ["2100 700", "2003 711", "0 755"]
        assert cluster.says("zoe", "pwd") == f"{cluster.home}/zoe"
    for name in ("zoe", "linked"):
        directories.put(name, active=False)
    for cluster in clusters.values():
        cluster.sandbox.wait_for("zoe to be refused", lambda cluster=cluster: cluster.refuses("zoe"), 300)
        assert not cluster.refuses("carol")


def test_faults_stop_a_change_before_the_first_write(clusters):
    cluster = clusters["ldap"]
    mark = cluster.sandbox.audit.mark()
    assert list(found(cluster.run(identity={"ldap": {"bind_password": "a-wrong-one"}}))) == ["directory-bind-refused"]
    assert "login-group-missing" in found(cluster.run("preflight", login={"groups": ["slurm-users", "slurm-user"]}))
    assert list(found(clusters["scim"].run(identity={"scim": {"token": "expired-one"}}))) == ["directory-token-refused"]
    assert cluster.sandbox.audit.writes(mark) == []


def test_who_would_lose_access_is_named_even_by_the_login_role_alone(clusters):
    for part in (None, "login"):
        lost = found(clusters["ldap"].run(part=part, login={"groups": ["physics"]}))
        assert list(lost) == ["loses-access"]
        assert "bob" in lost["loses-access"]
        assert "carol" not in lost["loses-access"]
    ok(clusters["ldap"].run(check=True, login={"groups": ["physics"]}, allow=["loses-access:bob"]))


def test_whose_uid_would_change_in_another_directory_is_named(clusters, directories):
    cluster, base = clusters["ldap"], f"ou=moved,{openldap.SUFFIX}"
    people = [Person("alice", 2001), Person("bob", 2902)]
    entries = [
        *(openldap.user("rfc2307", person, directories.keys.ssh_public_key) for person in people),
        openldap.group("rfc2307", "slurm-users", 5000, ["alice", "bob"]),
    ]
    moved = [openldap.unit(base), *((f"{dn.split(',')[0]},{base}", attributes) for dn, attributes in entries)]
    add = f"ldapadd -c -x -H ldap://{LDAP_HOST} -D {openldap.ADMIN} -w {openldap.ADMIN_PASSWORD}"
    cluster.as_root(f"{add} <<END\n{''.join(map(openldap.ldif, moved))}END")
    hazards = found(cluster.run(identity={"ldap": {"base": base}}))
    assert sorted(hazards) == ["id-changes", "loses-access"]
    assert "bob (from 2002:2002 to 2902:2902)" in hazards["id-changes"]
    assert "carol (no longer known)" in hazards["loses-access"]
    assert "alice" not in str(hazards)


def test_whom_provisioning_would_delete_is_named(clusters):
    cluster = clusters["scim"]
    cluster.slurm("sacctmgr -i add user handmade account=physics")
    doomed = found(cluster.run(identity={"provision_users": True}, accounts=None))
    assert list(doomed) == ["deletes-slurm-user"]
    assert "handmade" in doomed["deletes-slurm-user"]
    assert "alice" not in doomed["deletes-slurm-user"]


def test_a_new_bind_password_restarts_exactly_the_pods_with_sssd(clusters, directories):
    cluster = clusters["ldap"]
    before = cluster.pods()
    result = ok(cluster.run(part="identity", identity={"ldap": directories.reader("slinky", f"{ODD_PASSWORD}2")}))
    assert changed(result)[:2] == ["update NodeSet/ldap-worker-ssh", "update Secret/ldap-sssd"]
    after = cluster.pods()
    assert replaced(before, after) == ["login", "slurmd"]
    assert "ldap-worker-cpu-0" in [after[uid]["metadata"]["name"] for uid in before if uid in after]
    assert cluster.says("carol", "id -u") == "2003"
    worker = cluster.sandbox.in_pod("ldap", "ldap-worker-ssh-0", "id", "-u", "carol", container="slurmd")
    assert worker.strip() == "2003"
    assert changed(cluster.run()) == []


def test_a_new_token_restarts_only_nsscache(clusters):
    cluster = clusters["scim"]
    before = cluster.pods()
    ok(cluster.run(identity={"scim": {"token": SCIM_TOKENS[1]}}))
    assert replaced(before, cluster.pods()) == ["nsscache"]


def test_a_directory_that_only_pods_reach_is_checked_from_one(clusters):
    cluster = clusters["ldap"]
    cluster.sandbox.apply(
        obj("Service", SERVICE_NAME, "ldap", spec={"ports": [{"port": 389}]}),
        obj("Endpoints", SERVICE_NAME, "ldap", subsets=[{"addresses": [{"ip": ADDRESS}], "ports": [{"port": 389}]}]),
    )
    cluster.as_root("rm -r /home/carol")
    inside = {"uri": f"ldap://{SERVICE_NAME}", "schema": "ad", "base": openldap.BASES["ad"]}
    assert list(found(cluster.run(identity={"ldap": inside}))) == ["access-unverified"]
    result = ok(cluster.run(identity={"ldap": inside}, allow=["access-unverified"]))
    assert "directory-unreachable" in found(result, "note")
    assert "carol" in next(change["detail"] for change in result["changes"] if change["kind"] == "Homes")
    assert cluster.says("carol", "pwd") == "/home/carol"
    assert cluster.refuses("erin")


@pytest.mark.soak
def test_a_directory_that_pods_do_not_reach_either_fails_the_run(clusters):
    cluster = clusters["ldap"]
    nowhere = {"ldap": {"uri": "ldap://no-such-service"}}
    failed = cluster.run(identity=nowhere, allow=["access-unverified"])
    assert "does not know the group slurm-users" in found(failed)["users-unresolved"]
