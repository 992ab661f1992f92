"""What a directory's users can and cannot do as soon as `create` has returned."""

import pytest

from tests.support.logins import found
from tests.support.modules import ok


@pytest.mark.parametrize(("user", "uid", "account"), [("alice", 2001, "physics"), ("bob", 2002, "biology")])
def test_a_user_lands_at_home_and_runs_a_job_under_their_account(cluster, user, uid, account):
    assert cluster.says(user, "stat -c '%u:%g %a' . && pwd") == f"{uid}:{uid} 700\n{cluster.home}/{user}"
    assert cluster.says(user, "srun --job-name=mine sh -c 'id -u >ran' && cat ran") == str(uid)
    assert cluster.sandbox.wait_for(
        "the job's record",
        lambda: (
            f"{user}|{account}|COMPLETED" in cluster.says(user, "sacct -nPX --name=mine --format=User,Account,State")
        ),
    )


def test_homes_are_made_for_those_who_may_log_in(cluster):
    assert cluster.as_root(f"ls -A {cluster.home}").split() == ["alice", "bob", "carol"]


def test_a_user_outside_the_login_groups_is_refused(cluster):
    assert cluster.refuses("dave")


def test_a_user_who_was_deactivated_beforehand_is_refused(cluster):
    assert cluster.refuses("erin")


def test_only_sudo_groups_have_sudo(cluster):
    assert cluster.says("alice", "sudo -n id -u") == "0"
    refused = cluster.ssh("bob", "sudo -n id -u")
    assert (refused.returncode, refused.stdout) == (1, "")


def test_an_unchanged_run_writes_nothing_and_finds_no_fault(cluster):
    mark = cluster.sandbox.audit.mark()
    result = ok(cluster.run())
    assert (result["changed"], cluster.sandbox.audit.writes(mark)) == (False, [])
    assert not [id for id in found(result, "warning") if id.startswith(("home", "user", "login-", "directory"))]
