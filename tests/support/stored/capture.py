"""Makes the samples in tests/stored, by running a commit through every operation in the running sandbox.

python -m tests.support.stored.capture COMMIT slinky|sunk|small
"""

import base64
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from sandbox.state import State
from tests.support.modules import obj, ok, write_chart
from tests.support.sandbox import Sandbox
from tests.support.stored import operations
from tests.support.stored.releases import Release
from tests.support.stored.samples import FOLDER

_LOCAL_SETTINGS = ("backup", "charts")
_SERVER_SET = ("uid", "resourceVersion", "creationTimestamp")
_DOCUMENTS = ("-drains", "-census-0", "-way-back", "-left")
_OUTPUT = ("*.json", "*.yml", "host_vars/*", "*/rehearsal/*.yml", "*/rehearsal/**/manifest.json")
_ROLLBACK = "migrate-rebuild-back"
_DUMP_MARK = (
    *("mariadb-dump", "--defaults-file=/mysql-credentials/moco-admin-my.cnf", "-h", "127.0.0.1", "--compact"),
    *("slurm_acct_db", "slipway_copy"),
)


def run(release, site, by_name, folder):
    operations.populate(release, site)
    ok(release.run(site, "backup"))
    out = {"output_dir": str(folder / "out")}
    if _ROLLBACK in by_name:
        release.play(by_name["migrate-rebuild"].site.but(**out), "rehearsal")
    else:
        release.play(site.but(**out, nodes=[{**site.description["nodes"][0], "count": 1}]), "plan")
        for playbook in ("verify", "site", "adopt"):
            release.play(site.but(**out), playbook)
    for name, operation in by_name.items():
        operation.prepare(release, name)
        if name == "migrate-database-back":
            (folder / "slipway_copy.sql").write_text(site.sandbox.in_pod("six", "moco-six-moco-0", *_DUMP_MARK))
        ok(operation.run(release, name))
        print(name, flush=True)


def keep(release, by_name, folder, samples):
    for name in ("create", *by_name):
        stored = release.events(name, "stored")
        journals = [each for each in stored if each["metadata"]["name"].endswith("-journal")]
        for each in stored:
            # A record is kept as create wrote it, and of the other objects the last version.
            if name == "create" or each["metadata"]["name"].endswith(_DOCUMENTS):
                write(samples / "objects" / f"{each['metadata']['name']}.json", each)
        if journals:
            write(samples / "journals" / f"{name}.json", _condensed(by_name[name], journals))
    out = folder / "out"
    for path in (path for pattern in _OUTPUT for path in out.glob(pattern)):
        _copy(path, samples / "output" / path.relative_to(out))
    # A rollback of the rebuild opens the backup that its journal names.
    backup = release.journal(_ROLLBACK)["done"]["backup"] if _ROLLBACK in by_name else "*-backup"
    for path in (*folder.glob(f"backups/*/{backup}/*"), *folder.glob("*.sql")):
        _copy(path, samples / path.relative_to(folder))


def _condensed(operation, secrets):
    """The last journal, and for each version of it the step that was begun and how many were done."""
    journals = [json.loads(base64.b64decode(each["data"]["journal.json"])) for each in secrets]
    frame, last = {**secrets[-1], "data": None}, journals[-1]
    for secret, journal in zip(secrets, journals, strict=True):
        done = dict(list(last["done"].items())[: len(journal["done"])])
        rebuilt = json.dumps({**last, "step": journal["step"], "done": done})
        assert secret == {**frame, "data": {"journal.json": base64.b64encode(rebuilt.encode()).decode()}}
    description = {key: value for key, value in operation.site.description.items() if key not in _LOCAL_SETTINGS}
    return {
        "module": operation.module,
        "options": operation.options,
        "description": description,
        "secret": frame,
        "versions": [[each["step"], len(each["done"])] for each in journals],
        "journal": last,
    }


def small(release, sandbox, folder, samples):
    """What needs no Slurm: a Helm revision, and the fingerprints of fixed plans."""
    chart, values = {"ref": str(write_chart(folder / "chart"))}, {"objects": [obj("ConfigMap", "demo")]}
    arguments = {"name": "demo", "namespace": "default", "chart": chart, "values": values}
    ok(release.call(sandbox, "release", arguments))
    found = sandbox.kubectl("get", "-n", "default", "secret/sh.helm.release.v1.demo.v1", "configmap/demo")["items"]
    for each in found:
        each["metadata"] = {key: value for key, value in each["metadata"].items() if key not in _SERVER_SET}
    write(samples / "release.json", {"values": values, "objects": found})
    ok(release.call(sandbox, "release", {**arguments, "state": "absent"}))
    write(
        samples / "fingerprints.json", release.script(sandbox, "fingerprints.py", (FOLDER / "plans.json").read_text())
    )


def write(path, document):
    """As JSON, with a line for each top-level key."""
    lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{{\n{lines}\n}}\n")


def _copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def main(commit, part):
    sandbox = Sandbox(State.named(os.environ["SLIPWAY_SANDBOX"]))
    with tempfile.TemporaryDirectory() as name:
        release = Release.of(commit, folder := Path(name))
        if part == "small":
            small(release, sandbox, folder, FOLDER / commit)
            return
        site, by_name = getattr(operations, part)(sandbox, folder)
        run(release, site, by_name, folder)
        keep(release, by_name, folder, FOLDER / commit)


if __name__ == "__main__":
    main(*sys.argv[1:])
