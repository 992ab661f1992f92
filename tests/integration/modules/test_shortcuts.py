"""What makes an unchanged run fast must not hide a difference."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode, b64encode
from pathlib import Path

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._clients.helm.release_records import read_release
from ansible_collections.slipway.slurm.plugins.module_utils._clients.kube.connection import Connection
from ansible_collections.slipway.slurm.plugins.module_utils._core.objects import Ref

from tests.support.modules import changed, obj, ok, write_chart

ROOT = Path(__file__).resolve().parents[3]


def config_maps(namespace, count=6, prefix="wanted", **more):
    return [obj("ConfigMap", f"{prefix}-{index}", namespace, data={"key": "value"}, **more) for index in range(count)]


def drift(kube, objects):
    kube.patch(Ref.of(objects[1]), {"data": {"key": "edited"}})
    kube.delete(Ref.of(objects[4]))
    return ["create ConfigMap/wanted-4", "update ConfigMap/wanted-1"]


def test_unchanged_objects_of_a_kind_are_read_in_one_request(run, ns, apiserver):
    objects = config_maps(ns)
    ok(run("resources", definitions=objects))
    mark = apiserver.audit.mark()
    assert changed(run("resources", definitions=objects)) == []
    assert [each.verb for each in apiserver.audit.requests(mark) if each.resource == "configmaps"] == ["list"]


@pytest.mark.parametrize(
    ("strangers", "labels"),
    [(0, {}), (16, {}), (30, {}), (0, {"owner": "helm"})],
    ids=["all on the page", "some on the page", "none on the page", "left out by the selector"],
)
def test_a_bulk_read_sees_drift(run, kube, ns, strangers, labels):
    objects = config_maps(ns, metadata={"labels": {"app": "demo", **labels}})
    ok(run("resources", definitions=[*config_maps(ns, strangers, "another"), *objects]))
    assert changed(run("resources", definitions=objects)) == []
    expected = drift(kube, objects)
    assert changed(run("resources", definitions=objects, force=True)) == expected


def test_a_bulk_read_gives_what_single_reads_give(kube, ns):
    objects = [*config_maps(ns), *(obj("Secret", f"s{index}", ns, stringData={"a": "b"}) for index in range(3))]
    for each in objects[1:]:
        kube.create(each)
    refs = [*map(Ref.of, objects), *(Ref("no.such.test/v1", "Thing", f"t{index}", ns) for index in range(3))]
    assert list(kube.get_all(refs).items()) == [(ref, kube.get(ref)) for ref in refs]


def test_an_account_that_may_not_list_sees_drift(run, kube, ns):
    objects, api = config_maps(ns), "rbac.authorization.k8s.io"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "create", "patch"]}
    binding = {"roleRef": {"apiGroup": api, "kind": "Role", "name": "a"}, "subjects": [{"kind": "User", "name": ns}]}
    rights = [obj("Role", "a", ns, f"{api}/v1", rules=[rule]), obj("RoleBinding", "a", ns, f"{api}/v1", **binding)]
    ok(run("resources", definitions=[*rights, *objects]))
    expected = drift(kube, objects)
    assert changed(run("resources", definitions=objects, force=True, impersonate_user=ns)) == expected


def test_an_unchanged_release_starts_no_helm_and_still_sees_drift(run, kube, ns, tmp_path, helm_on_path):
    objects = config_maps(ns)
    release = {"name": "demo", "namespace": ns, "chart": {"ref": str(write_chart(tmp_path / "chart"))}}
    ok(run("release", **release, values={"objects": objects}))
    helm_on_path.write_text("")
    assert changed(run("release", **release, values={"objects": objects})) == []
    expected = drift(kube, objects)
    assert changed(run("release", **release, values={"objects": objects})) == expected
    assert helm_on_path.read_text() == ""


def test_records_differ_if_only_their_manifests_do(run, kube, ns, tmp_path, helm_on_path):
    """A run compares the record that it planned on with the one that it finds under the Lease, parsed or not."""
    chart = {"ref": str(write_chart(tmp_path / "chart"))}
    ok(run("release", name="demo", namespace=ns, chart=chart, values={"objects": config_maps(ns, 1)}))
    planned_on = read_release(kube, "demo", ns)
    assert [Ref.of(each).name for each in planned_on.objects] == ["wanted-0"]
    assert read_release(kube, "demo", ns) == planned_on

    ref = Ref("v1", "Secret", "sh.helm.release.v1.demo.v1", ns)
    content = json.loads(gzip.decompress(b64decode(b64decode(kube.get(ref)["data"]["release"]))))
    content["manifest"] = content["manifest"].replace("wanted-0", "other-0")
    kube.patch(ref, {"data": {"release": b64encode(b64encode(gzip.compress(json.dumps(content).encode()))).decode()}})
    assert read_release(kube, "demo", ns) != planned_on


def test_kubeconfigs_merge_as_in_kubectl(apiserver, tmp_path):
    """The first to give a name wins, and a relative path starts beside the file that holds it."""
    whole = json.loads(apiserver.kubeconfig.read_text())
    cluster = {"name": "sandbox", "cluster": {"server": apiserver.host, "certificate-authority": "ca.crt"}}
    files = {
        "empty": None,
        "user": {"users": whole["users"], "current-context": ""},
        "cluster": {"clusters": [cluster], "contexts": whole["contexts"], "current-context": "sandbox"},
        "late": {"users": [{"name": "sandbox", "user": {"token": "wrong"}}], "current-context": "other"},
    }
    for name, content in files.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "config").write_text(json.dumps(content) if content else "")
    shutil.copy(apiserver.ca_file, tmp_path / "cluster" / "ca.crt")
    paths = os.pathsep.join(str(tmp_path / name / "config") for name in ("missing", *files))
    found = Connection({}, {"KUBECONFIG": paths}).credentials()
    assert (found.host, found.ca) == (apiserver.host, apiserver.ca_file.read_bytes())
    assert found.authorization == f"Bearer {apiserver.token}"


class Installed:
    """A copy of the plugins, imported through Ansible's own loader."""

    SCRIPT = """
import sys
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader()
compiled = []
sys.addaudithook(lambda event, given: event == "compile" and compiled.append(str(given[1])))
import ansible_collections.slipway.slurm.plugins.plugin_utils
from ansible_collections.slipway.slurm.plugins.module_utils import probe
print(probe.VALUE, "compiled" if probe.__file__ in compiled else "cached")
"""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        self.plugins = folder / "ansible_collections" / "slipway" / "slurm" / "plugins"
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "plugins" / "plugin_utils", self.plugins / "plugin_utils", ignore=caches)
        (self.plugins / "module_utils").mkdir()
        self.edit(1)

    def edit(self, value):
        """Neither the file's size nor its time tells."""
        probe = self.plugins / "module_utils" / "probe.py"
        probe.write_text(f"VALUE = {value}\n")
        os.utime(probe, (0, 0))

    def load(self, no_bytecode=""):
        env = {"ANSIBLE_HOME": self.home, "ANSIBLE_COLLECTIONS_PATH": self.folder}
        env = {**os.environ, **env, "PYTHONDONTWRITEBYTECODE": no_bytecode}
        return subprocess.check_output([sys.executable, "-c", self.SCRIPT], env=env, cwd=self.folder, text=True).strip()


def test_cached_bytecode_is_used_only_for_the_very_same_source(tmp_path):
    installed = Installed(tmp_path)
    assert [installed.load(), installed.load()] == ["1 compiled", "1 cached"]
    installed.edit(2)
    assert installed.load() == "2 compiled"
    (entry,) = installed.home.rglob("*probe*")
    entry.write_bytes(entry.read_bytes()[:-5])
    assert [installed.load(), installed.load()] == ["2 compiled", "2 cached"]
    assert list(installed.plugins.rglob("__pycache__")) == []


def test_the_bytecode_cache_can_be_off_or_unwritable(tmp_path):
    installed = Installed(tmp_path)
    assert installed.load(no_bytecode="1") == "1 compiled"
    assert list(installed.home.rglob("*probe*")) == []
    (installed.home / "slipway.slurm").write_text("not a folder")
    assert installed.load() == "1 compiled"
