"""A stand-in for AWX: it runs the committed templates through the real ansible-runner, with what AWX would inject.

It follows AWX's source of October 2024: its rules for injectors, surveys, extra vars and a workflow's artifacts.
"""

import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment

from sandbox.state import CHECKOUT
from sandbox.tools import program

FOLDER = CHECKOUT / "extensions" / "awx"
TOKEN = "OpenShift or Kubernetes API Bearer Token"
LISTS = "execution_environments projects inventories inventory_sources credential_types templates workflows schedules"
USER = 65534 if os.geteuid() == 0 else os.geteuid()
# The job may still read, since Python and Helm may be below root's home. It may write only what USER may.
_AS_USER = (
    *("setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "--securebits=+no_setuid_fixup"),
    *("--inh-caps=-all,+dac_read_search", "--ambient-caps=-all,+dac_read_search"),
)
_BIN = Path(sys.executable).parent


@cache
def definitions():
    """What configure.yml gives its dispatch role, as lists' names, then items' names."""
    with tempfile.TemporaryDirectory() as role:
        given = ", ".join(f"'{name}': controller_{name}" for name in LISTS.split())
        Path(role, "tasks").mkdir()
        task = {"ansible.builtin.debug": {"msg": f"<<{{{{ {{{given}}} | to_json | b64encode }}}}>>"}}
        Path(role, "tasks", "main.yml").write_text(json.dumps([task]))
        settings = {"slurm_dispatch_role": role, "slurm_credentials": ["all"]}
        words = [_BIN / "ansible-playbook", FOLDER / "configure.yml", "-e", json.dumps(settings)]
        done = subprocess.run(words, cwd=role, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    lists = json.loads(base64.b64decode(done.stdout.partition("<<")[2].partition(">>")[0]))
    return {name: {item["name"]: item for item in items} for name, items in lists.items()}


def questions(template):
    return {each["variable"]: each for each in template["survey_spec"]["spec"]}


def answered(template, answers):
    """The survey's variables. An optional question that is left open is sent as empty text."""
    asked = questions(template)
    assert set(answers) <= set(asked), "AWX drops a variable that the survey does not have"
    variables = {name: answers.get(name, each.get("default", "")) for name, each in asked.items()}
    for name, value in variables.items():
        assert value or not asked[name]["required"], name
        assert isinstance(value, list if asked[name]["type"] == "multiselect" else str), name
        assert "choices" not in asked[name] or set([value] if isinstance(value, str) else value) <= set(
            asked[name]["choices"]
        )
    return variables


def injected(kind, inputs, folder):
    """The environment that a credential gives. Its files go to `folder`."""

    def file(content):
        descriptor, path = tempfile.mkstemp(dir=folder)
        with os.fdopen(descriptor, "w") as stream:
            stream.write(content)
        return path

    if kind == TOKEN:
        env = {"K8S_AUTH_HOST": inputs["host"], "K8S_AUTH_API_KEY": inputs["bearer_token"]}
        if inputs.get("verify_ssl") and "ssl_ca_cert" in inputs:
            return {**env, "K8S_AUTH_VERIFY_SSL": "True", "K8S_AUTH_SSL_CA_CERT": file(inputs["ssl_ca_cert"])}
        return {**env, "K8S_AUTH_VERIFY_SSL": "False"}
    definition = definitions()["credential_types"][kind]
    assert set(inputs) <= {each["id"] for each in definition["inputs"]["fields"]}
    injectors, names = definition["injectors"], {**inputs, "tower": {}}

    def render(template):
        return ImmutableSandboxedEnvironment().from_string(template).render(names)

    if "file" in injectors:
        names["tower"]["filename"] = file(render(injectors["file"]["template"]))
    return {name: render(template) for name, template in injectors["env"].items()}


class _Unsafe(yaml.SafeDumper):
    """AWX marks every text among the extra vars as no template."""


_Unsafe.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass(frozen=True)
class Job:
    """`events` is all that AWX would store of the run."""

    template: str
    rc: int
    output: str
    events: str
    stats: dict

    @property
    def artifacts(self):
        return self.stats.get("artifact_data", {})

    @property
    def changed(self):
        return sum(self.stats["changed"].values())

    def ok(self):
        assert self.rc == 0 and self.stats["ok"], self.output
        return self


@dataclass
class Awx:
    """`credentials` maps a type's name to its inputs. `enter` puts a command line into a sandbox."""

    folder: Path
    inventory: dict
    credentials: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    environment: dict = field(default_factory=dict)
    enter: object = list
    jobs: list = field(default_factory=list)

    def volume(self, name):
        """A folder that jobs may write, and that outlives them."""
        (folder := self.folder / name).mkdir()
        os.chown(folder, USER, -1)
        return folder

    def launch(self, name, *, check=False, **answers):
        template = definitions()["templates"][name]
        return self._run(template, answered(template, answers), ["--check"] if check else [])

    def on_schedule(self, name):
        schedule = definitions()["schedules"][name]
        return self.launch(schedule["unified_job_template"], **schedule.get("extra_data", {}))

    def workflow(self, name, approve=lambda: True, **answers):
        """Each node's job, up to a failure or a refusal by `approve`."""
        workflow = definitions()["workflows"][name]
        nodes = {each["identifier"]: each for each in workflow["simplified_workflow_nodes"]}
        (identifier,) = set(nodes).difference(*(each.get("success_nodes", ()) for each in nodes.values()))
        jobs, artifacts = {}, {}
        while identifier:
            node = nodes[identifier]
            if "approval_node" in node:
                succeeded = approve()
            else:
                template = definitions()["templates"][node["unified_job_template"]]
                defaults = {name: each["default"] for name, each in questions(template).items() if "default" in each}
                variables = {**defaults, **node.get("extra_data", {}), **artifacts, **answered(workflow, answers)}
                job = jobs[identifier] = self._run(template, variables, ["--diff"] if node.get("diff_mode") else [])
                succeeded, artifacts = job.rc == 0, {**artifacts, **job.artifacts}
            (identifier,) = node.get("success_nodes", [None]) if succeeded else [None]
        return jobs

    def _run(self, template, variables, flags):
        number = len(self.jobs) + 1
        private = self.folder / f"job-{number}"
        for name in ("env", "inventory"):
            (private / name).mkdir(parents=True)
        extra = {**template.get("extra_vars", {}), **variables, "awx_job_id": number, "tower_job_id": number}
        (private / "env" / "extravars").write_text(yaml.dump(extra, Dumper=_Unsafe))
        (private / "env" / "cmdline").write_text(shlex.join(["-u", "root", *flags]))
        env = {"JOB_ID": str(number), "AWX_PRIVATE_DATA_DIR": str(private), **self.environment}
        for kind, inputs in self.credentials.items() if template.get("credentials") else ():
            env.update(injected(kind, inputs, private / "env"))
        (private / "env" / "envvars").write_text(json.dumps(env))
        self._write_inventory(private / "inventory" / "hosts")
        for path in (private, *private.rglob("*")):
            os.chown(path, USER, -1)
        self._write_project(private / "project")
        image = {
            "HOME": str(private),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join(map(str, (_BIN, program("helm3").resolve().parent, os.defpath))),
            "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".collections"),
            "ANSIBLE_NOCOLOR": "1",
            # An image's entry point gives the user a home in /etc/passwd, where Ansible would look for this.
            "ANSIBLE_REMOTE_TMP": str(private / ".ansible" / "tmp"),
        }
        words = [_BIN / "ansible-runner", "run", private, "--playbook", template["playbook"], "--ident", "job"]
        words = [*(_AS_USER if os.geteuid() == 0 else ()), "env", "-i", *map("=".join, image.items()), *words]
        words = self.enter(list(map(str, words)))
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900, check=False)
        events = [path.read_text() for path in private.glob("artifacts/job/job_events/*.json")]
        stats = [each["event_data"] for each in map(json.loads, events) if each["event"] == "playbook_on_stats"]
        output = done.stdout + done.stderr
        self.jobs.append(Job(template["name"], done.returncode, output, "\n".join(events), stats[0] if stats else {}))
        return self.jobs[-1]

    def _write_inventory(self, script):
        """AWX gives its inventory as a script."""
        groups = {name: {**group, "hosts": list(group["hosts"])} for name, group in self.inventory.items()}
        hosts = {host: each for group in self.inventory.values() for host, each in group["hosts"].items()}
        script.write_text(f"#!/usr/bin/env python3\nprint({json.dumps({**groups, '_meta': {'hostvars': hosts}})!r})\n")
        script.chmod(0o700)

    def _write_project(self, project):
        shutil.copytree(FOLDER, project)
        for name, text in self.files.items():
            (project / name).write_text(text)
        for path in (project, *project.rglob("*")):
            path.chmod(0o555)
