"""The module and the filter, called in process."""

import json
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.slipway.slurm.plugins.filter.migrate_values import migrate_values
from ansible_collections.slipway.slurm.plugins.module_utils._ansible.execution import execute
from ansible_collections.slipway.slurm.plugins.modules.migrate_values import TASK

VALUES = """\
# A cluster.
moco:
  enabled: true
compute:
  s6:
    greet:
      type: oneshot
      timeoutUp: 1000
      script: |
        echo grüezi
        echo again
"""
BITNAMI = "mysql: {enabled: true}\n"
SECRETS = """\
# The old password was secret-0.
accounting:
  config: {StoragePass: secret-1}
mysql: {enabled: false, auth: {rootPassword: secret-2}}
nsscache:
  nsscacheConfig:
    default: {ldap_bind_password: secret-3%, scim_auth_token: secret-4, ldap_uri: "ldap://a:secret-5@b"}
login:
  env: [{name: KEY, value: secret-6}]
  s6:
    a: {type: oneshot, script: login secret-7}
syncer: {hooksAPI: {waitForPodDeletionInterval: 1s}}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text=VALUES, *, check_mode=False, **arguments):
    Path("in.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return execute(TASK, {"src": "in.yaml", **arguments}, check_mode=check_mode, diff=True)


def output(name):
    return Path("slipway-out", name).read_text()


def files():
    return sorted(path.name for path in Path("slipway-out").glob("[!.]*"))


def blockers(result):
    return [finding["id"] for finding in result["findings"] if finding["severity"] == "blocker"]


def test_a_second_run_changes_nothing():
    first, second = run(), run()
    assert (first["changed"], second["changed"], second["diff"]) == (True, False, [])
    assert first["counts"] == {"kept": 0, "moved": 0, "converted": 4, "removed": 0}
    assert files() == ["report.md", "values.yaml"]
    assert Path(first["values_file"]).stat().st_mode & 0o777 == 0o600
    assert Path("in.yaml").read_text() == VALUES


def test_check_mode_shows_the_change_and_writes_nothing():
    result = run(check_mode=True)
    assert result["changed"]
    assert "backend: moco" in result["diff"][0]["after"]
    assert not Path("slipway-out").exists()


@pytest.mark.parametrize(
    "text",
    [
        VALUES.replace("\n", "\r\n"),
        "\ufeff" + VALUES,
        VALUES.replace("true", "yes"),
        VALUES + "rest:\nlogin: {}\nglobal:\nslurmConfig:\ncontroller:\n  stateVolume:\n",
        "---\n" + VALUES,
        VALUES + "---\n",
        "USER-SUPPLIED VALUES:\n" + VALUES,
    ],
    ids=["crlf", "bom", "yes", "empty sections", "leading ---", "trailing ---", "helm get values"],
)
def test_files_as_people_save_them(text):
    run()
    expected = yaml.safe_load(output("values.yaml"))
    assert "failed" not in run(text)
    assert yaml.safe_load(output("values.yaml")) == expected


@pytest.mark.parametrize(
    ("text", "arguments", "id"),
    [
        (BITNAMI, {}, "bitnami-mysql"),
        ("# Nothing.\n", {}, "no-values"),
        ("a: [", {}, "invalid-yaml"),
        (VALUES.encode("utf-16"), {}, "not-utf-8"),
        pytest.param(b"#" * 10_000_001, {}, "too-large", id="large"),
        (VALUES, {"src": "in.yaml, missing.yaml,"}, "file-unreadable"),
        (VALUES, {"target": "9.0"}, "invalid-option"),
    ],
)
def test_a_blocker_leaves_a_report_and_no_current_values(text, arguments, id):
    run()
    earlier = output("values.yaml")
    result = run(text, **arguments)
    assert (result["failed"], blockers(result)) == (True, [id])
    assert files() == ["report.md", "values.yaml.stale"]
    assert output("values.yaml.stale") == earlier
    assert output("report.md").index(id) < output("report.md").index("## This conversion")


@pytest.mark.parametrize("text", [VALUES, BITNAMI])
@pytest.mark.parametrize("name", ["values.yaml", "report.md", "values.yaml.stale"])
def test_an_input_in_the_output_folder_is_never_touched(name, text):
    Path(name).write_text(text)
    Path("link").symlink_to(".")
    assert blockers(run(src=[name], dest="link")) == ["input-is-output"]
    assert Path(name).read_text() == text


def test_somebodys_own_values_file_is_set_aside():
    Path("values.yaml").write_text("mine: true\n")
    run(dest=".")
    assert Path("values.yaml.stale").read_text() == "mine: true\n"


def test_each_edit_of_the_result_is_kept_and_an_unedited_one_is_replaced():
    run()
    run(VALUES.replace("again", "twice"))
    assert files() == ["report.md", "values.yaml"]
    for edit in ("first: 1\n", "second: 2\n"):
        Path("slipway-out/values.yaml").write_text(edit)
        assert "file-set-aside" in [each["id"] for each in run()["findings"]]
    assert (output("values.yaml.stale"), output("values.yaml.2.stale")) == ("first: 1\n", "second: 2\n")


def test_no_input_and_no_folder_are_named():
    assert blockers(run(src="")) == ["no-input"]
    assert blockers(run(dest="in.yaml")) == ["file-unwritable"]


def test_secrets_reach_the_values_and_nothing_else():
    results = [run(SECRETS), run(SECRETS.replace("secret-1", "secret-8"))]
    assert "secret-" not in json.dumps(results) + output("report.md")
    assert "masked values differ" in results[1]["diff"][0]["after"]
    assert "secret-8" in output("values.yaml")


def test_a_key_stays_text_in_the_report():
    run('"<b>|`x`\\n# y": 1\n')
    assert "| \\<b\\>\\|\\`x\\` # y |" in output("report.md")


def test_options_as_text():
    run(login_groups="a, b,a", keep_behaviour="no", target="8.1", release="")
    values = yaml.safe_load(output("values.yaml"))
    assert [group["name"] for group in values["login"]["groups"]] == ["a", "b"]
    assert "controller" not in values


def test_filter():
    result = migrate_values([{"mysql": {"enabled": True}}, {"mysql": {"enabled": False}}], login_groups="a")
    assert result["converted"]["login"]["groups"][0]["name"] == "a"
    assert [(entry["path"], entry["fate"]) for entry in result["ledger"]] == [("mysql.enabled", "removed")]


@pytest.mark.parametrize(
    ("values", "arguments", "message"),
    [({"mysql": {"enabled": True}}, {}, "bitnami-mysql"), ("a: b", {}, "from_yaml"), ({}, {"to": "8"}, "wrong option")],
)
def test_filter_fails(values, arguments, message):
    with pytest.raises(AnsibleFilterError, match=message):
        migrate_values(values, **arguments)
