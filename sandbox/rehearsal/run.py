"""Loads what the rehearsal playbook wrote, and runs the route. The folder that it is given is only read."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sandbox import charts, lifecycle
from sandbox.errors import SandboxError
from sandbox.image import rootfs
from sandbox.rehearsal.fitting import NAMESPACE, PASSWORD, Fitter, Tree, departures, with_workers
from sandbox.state import CHECKOUT, State

FORMAT = 1
SLURM = "24.11"
# The jobs are the users' own programs, so no worker is made unless the restore has held them all. The real nodes will
# never answer here.
_QUIETEN = r"""
nodes=$(sinfo -ahN -o %N | sort -u)
for node in $nodes; do scontrol update NodeName="$node" State=DOWN Reason=rehearsal; done
for second in $(seq 120); do [ -n "$(squeue -ah -t CG)" ] || break; sleep 1; done
for node in $nodes; do scontrol delete NodeName="$node"; done
if squeue -ah -o '%Q %i' | grep -v '^0 ' >&2; then echo "These jobs could not be held." >&2; exit 1; fi
"""
_CENSUS = {
    "queued jobs": "squeue -ahr -o '%i %U %P %j'",
    "job records": "sacct -anPXD -S 1970-01-02 -E now -o JobIDRaw,UID,Submit",
    "associations": "sacctmgr -nP show associations",
    "QoS": "sacctmgr -nP show qos",
}


@dataclass(frozen=True)
class Kit:
    before: Tree
    after: Tree
    backup: Path
    manifest: Tree

    @classmethod
    def read(cls, folder: Path) -> "Kit":
        try:
            told = yaml.safe_load((folder / "rehearsal.yml").read_bytes())
            if told["format"] != FORMAT:
                raise SandboxError(f"{folder} has format {told['format']}, and this release reads format {FORMAT}.")
            backup = folder / "backups" / told["before"]["name"] / told["backup"]
            return cls(told["before"], told["after"], backup, json.loads((backup / "manifest.json").read_bytes()))
        except (OSError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
            fix = "Give the folder that the playbook slipway.slurm.rehearsal wrote."
            raise SandboxError(f"{folder} cannot be read as a rehearsal: {error}. {fix}") from None


def rehearse(folder: Path, state: State, *, keep: bool = False) -> None:
    kit = Kit.read(folder)
    lock = kit.manifest["encryption"]
    if lock != "none" and not os.environ.get(variable := f"SLIPWAY_BACKUP_{lock.upper()}"):
        raise SandboxError(f"The copy in {folder} is encrypted. Set {variable} to the backup's {lock}.")
    fitter = Fitter(kit.manifest["cluster_name"])
    try:
        before, after = fitter.fit(kit.before), fitter.fit(kit.after)
    except (KeyError, TypeError, AttributeError) as error:
        raise SandboxError(f"A description in {folder} is not as the playbook writes them: {error!r}.") from None
    aside = sorted({*departures(kit.before, before), *departures(kit.after, after)})
    print(f"Left out or replaced: {', '.join(aside) or 'nothing'}", flush=True)
    if not lifecycle.up(state, suites=[rootfs.STABLE]):
        raise SandboxError(f"A rehearsal needs a sandbox of its own, and {state.folder} is running. Take it down.")
    try:
        stage = _Stage(state, before["name"], before["namespace"])
        stage.provide(fitter, {each.get("database", {}).get("backend") for each in (before, after)})
        loaded = stage.load(kit, before)
        counted = stage.census(before)
        stage.play("plan", after)
        if not stage.needs_migration():
            cause = "The backup may be from after the move, or the sandbox replaces all that differs"
            raise SandboxError(f"The route has no leg here, so nothing was rehearsed. {cause}.")
        stage.play("migrate", after)
        _compare(counted, stage.census(after))
        alone = f"the values alone: Slurm {SLURM} cannot read the data of {kit.manifest['slurm']}"
        print(f"The rehearsal passed with {'the state and the records of the backup' if loaded else alone}.")
    finally:
        if keep:
            print(f"Look inside: SLIPWAY_SANDBOX={state.folder} python -m sandbox exec bash", flush=True)
        else:
            lifecycle.down(state)


def _compare(before: dict[str, set[str]], after: dict[str, set[str]]) -> None:
    lost = {what: rows - after.get(what, set()) for what, rows in before.items()}
    for what, rows in before.items():
        print(f"{what}: {len(rows)} before, {len(lost[what])} lost or changed")
    if any(lost.values()):
        some = next(row for rows in lost.values() for row in sorted(rows))
        raise SandboxError(f"The route ran, and did not keep everything, such as: {some}")


class _Dumper(yaml.SafeDumper):
    """Ansible has filled these texts in once already."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar("!unsafe" if tag.endswith(":str") and "{" in value else tag, value, style)


@dataclass(frozen=True)
class _Stage:
    state: State
    name: str
    namespace: str

    @property
    def _folder(self) -> Path:
        return self.state.folder / "rehearsal"

    def _run(self, *command: str, shown: bool = False) -> str:
        # Ansible's own variables could name another inventory.
        env = {key: value for key, value in self.state.environment().items() if not key.startswith("ANSIBLE_")}
        line, stdout = self.state.enter(list(command), CHECKOUT), None if shown else subprocess.PIPE
        done = subprocess.run(line, env=env, stdin=subprocess.DEVNULL, stdout=stdout, text=True, check=False)
        if done.returncode:
            raise SandboxError(f"The rehearsal stopped at: {' '.join(command)[:200]}")
        return done.stdout or ""

    def play(self, playbook: str, description: Tree, **more: str) -> None:
        own = {"backup": {"folder": str(self._folder / "backups")}, "output_dir": str(self._folder / "out")}
        variables = {
            f"slipway_{key}": each for key, each in {**description, **own, "confirm": self.name, **more}.items()
        }
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        self._folder.mkdir(exist_ok=True)
        inventory = self._folder / "hosts.yml"
        inventory.write_text(yaml.dump({"slurm_clusters": {"hosts": {self.name: variables | local}}}, Dumper=_Dumper))
        self._run("ansible-playbook", f"--inventory={inventory}", f"slipway.slurm.{playbook}", shown=True)

    def needs_migration(self) -> bool:
        (planned,) = json.loads((self._folder / "out" / "plan.json").read_bytes())["clusters"]
        return bool(planned["run"] == "migrate")

    def provide(self, fitter: Fitter, backends: set[str | None]) -> None:
        """What the real site has beside the cluster."""
        self._run("kubectl", "create", "namespace", NAMESPACE)
        if "cwdb" in backends:
            chart = ("sunk-self-service", f"--repo={charts.URL}/sunk", "--set=sunk.enabled=false")
            self._run("helm", "install", "cwdb", *chart, f"--namespace={NAMESPACE}", "--wait")
        kubectl = ("kubectl", f"--namespace={NAMESPACE}")
        for pod, database in fitter.servers.values():
            given = {"DATABASE": database, "USER": "slurm", "PASSWORD": PASSWORD, "RANDOM_ROOT_PASSWORD": "yes"}
            env = (f"--env=MARIADB_{key}={value}" for key, value in given.items())
            probe = {"name": pod, "readinessProbe": {"tcpSocket": {"port": 3306}, "periodSeconds": 1}}
            patch = ("--override-type=strategic", f"--overrides={json.dumps({'spec': {'containers': [probe]}})}")
            self._run(*kubectl, "wait", "--for=create", "serviceaccount/default", "--timeout=300s")
            self._run(
                *kubectl, "run", pod, "--image=sandbox.local/mariadb:11.4", "--port=3306", "--expose", *env, *patch
            )
            self._run(*kubectl, "wait", "--for=condition=Ready", f"pod/{pod}", "--timeout=600s")

    def load(self, kit: Kit, before: Tree) -> bool:
        """Whether the sandbox's Slurm can read the backup. Either way the cluster then runs."""
        readable: bool = kit.manifest["slurm"] <= SLURM
        if readable:
            copy = shutil.copytree(kit.backup, self._folder / "backups" / self.name / kit.backup.name)
            # The stand-ins' versions and tags say nothing of the data.
            (copy / "manifest.json").write_text(
                json.dumps({**kit.manifest, "version": before["version"], "slurm_tag": ""})
            )
            self.play("restore", with_workers(before, 0), restore_from=kit.backup.name)
            self._slurm(_QUIETEN)
        self.play("create", before)
        return readable

    def census(self, description: Tree) -> dict[str, set[str]]:
        default = "none" if description["platform"] == "slinky" else "the vendor's"
        recorded = description.get("database", {}).get("backend", default) != "none"
        asked = {what: query for what, query in _CENSUS.items() if recorded or query.startswith("squeue")}
        return {what: set(self._slurm(query).splitlines()) for what, query in asked.items()}

    def _slurm(self, script: str) -> str:
        kubectl = ("kubectl", f"--namespace={self.namespace}")
        running = ("--selector=app.kubernetes.io/name=slurmctld", "--field-selector=status.phase=Running")
        pod = self._run(*kubectl, "get", "pods", *running, "--output=name").split()[0]
        return self._run(*kubectl, "exec", pod, "--container=slurmctld", "--", "bash", "-ec", script)
