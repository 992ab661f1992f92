"""No playbook overwrites what somebody else wrote, and check mode writes nothing but reports."""

import json

from tests.support.playbooks import INVENTORY, play

EDIT = "slipway_database: {password: MARKER-typed-in}\n"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_adopt_keeps_an_edited_file_unless_it_is_asked(tmp_path):
    def adopt(replicas, *words):
        fields = {"slipway_adopt_plugin_fields": {"sssd_secret": "sssd", "worker_replicas": replicas}}
        return play(tmp_path, "slipway.slurm.adopt", "--diff", "-e", json.dumps(fields), *words)

    out = tmp_path / "slipway-out"
    host_vars = out / "host_vars/slurm.yml"
    checked = adopt(7, "--check")
    assert (checked.rc, checked.changed, out.exists()) == (0, 1, False), checked.output
    assert [adopt(7).changed, adopt(8).changed] == [1, 1] and "count: 8" in host_vars.read_text()

    host_vars.write_text(EDIT)
    before = contents(out)
    for refused in (adopt(9, "--check"), adopt(9)):
        assert refused.rc and "[file-edited] slipway-out/host_vars/slurm.yml" in refused.output, refused.output
    assert contents(out) == before

    asked = adopt(9, "-e", "slipway_adopt_overwrite=true")
    assert (asked.rc, asked.changed) == (0, 1) and "MARKER" not in asked.output, asked.output
    assert "count: 9" in host_vars.read_text() and (out / "host_vars/slurm.yml.bak").read_text() == EDIT


def test_render_keeps_a_copy_of_an_edit_and_leaves_no_file_of_an_earlier_description(tmp_path):
    def render(*words):
        done = play(tmp_path, "-i", "hosts.yml", "slipway.slurm.render", *words)
        assert done.rc == 0, done.output
        return done

    (tmp_path / "hosts.yml").write_text(INVENTORY)
    out = tmp_path / "slipway-out/lab"
    render("-e", "slipway_delivery=argocd")
    assert (out / "applications.yaml").exists()
    (out / "values.yaml").write_text(EDIT)
    (out / "notes.yaml").write_text(EDIT)
    before = contents(out)
    assert render("--check").changed == 1 and contents(out) == before

    assert "file-set-aside" in render().output
    shown = {name: text for name, text in contents(out).items() if not name.startswith(".")}
    assert "applications.yaml" not in shown and "nodesets" in shown["values.yaml"]
    assert shown["values.yaml.bak"] == shown["notes.yaml"] == EDIT
