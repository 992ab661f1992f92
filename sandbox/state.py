"""One sandbox: its folder of state, and the way into it."""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from sandbox import cache, tools
from sandbox.apiserver import ApiServer
from sandbox.errors import SandboxError

ADDRESS = "10.250.0.1"
API_PORT = 6443
NODE_NAME = "sandbox"
CHECKOUT = Path(__file__).resolve().parents[1]

# Exists only inside a sandbox, and holds the path of its folder.
INSIDE = Path("/run/slipway-sandbox")


@dataclass(frozen=True)
class State:
    folder: Path

    @classmethod
    def named(cls, name: str | None = None) -> "State":
        """The sandbox with this name or folder, or else the one that SLIPWAY_SANDBOX chooses."""
        name = name or os.environ.get("SLIPWAY_SANDBOX") or "default"
        if "/" in name:
            return cls(Path(name).expanduser().resolve())
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise SandboxError(f"SLIPWAY_SANDBOX is {name!r}. Give a name of letters, digits and dashes, or a path.")
        return cls(cache.root() / "sandboxes" / name)

    @property
    def api(self) -> ApiServer:
        return ApiServer(self.folder, f"https://{ADDRESS}:{API_PORT}")

    @property
    def options(self) -> Path:
        """What `up` was asked for. Its presence also marks the folder as one that `down` may remove."""
        return self.folder / "sandbox.json"

    @property
    def real_crds(self) -> Path | None:
        folder = json.loads(self.options.read_text())["real_crds"]
        return Path(folder) if folder else None

    @property
    def without(self) -> list[str]:
        """The stand-ins that are switched off."""
        return list(json.loads(self.options.read_text())["without"])

    @property
    def suites(self) -> list[str]:
        """The Debian suites whose Slurm the images run."""
        return list(json.loads(self.options.read_text())["suites"])

    @property
    def pid_file(self) -> Path:
        return self.folder / "pid"

    @property
    def ready_file(self) -> Path:
        return self.folder / "ready"

    @property
    def logs(self) -> Path:
        return self.folder / "log"

    @property
    def entered(self) -> bool:
        return INSIDE.exists() and INSIDE.read_text() == str(self.folder)

    def pid(self) -> int | None:
        """The host's id of the sandbox's first process, if that is running."""
        try:
            pid = int(self.pid_file.read_text())
            # After a reboot, the id belongs to some other process.
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
        except (OSError, ValueError):
            return None
        return pid if bytes(self.pid_file) in words else None

    @property
    def running(self) -> bool:
        return self.ready_file.exists() and (self.entered or self.pid() is not None)

    def enter(self, command: list[str], cwd: Path) -> list[str]:
        """The command line that runs a command inside. Run it with `environment()`."""
        if not self.running:
            raise SandboxError(f"No sandbox is running in {self.folder}. Start it with `python -m sandbox up`.")
        namespaces = ["nsenter", f"--target={self.pid()}", "--mount", "--net", "--pid", "--uts", "--ipc"]
        return [*([] if self.entered else namespaces), "env", f"--chdir={cwd}", *command]

    def environment(self) -> dict[str, str]:
        # No proxy can be reached from inside, and these would send clients to some other cluster.
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.lower().endswith("_proxy") and not name.startswith(("K8S_AUTH_", "HELM_KUBE", "KUBERNETES_"))
        }
        folders = (tools.bin_folder(), Path(sys.executable).parent, os.environ.get("PATH", os.defpath))
        return {
            **kept,
            "PATH": os.pathsep.join(map(str, folders)),
            "KUBECONFIG": str(self.api.kubeconfig),
            "KUBECACHEDIR": str(self.folder / "kube-cache"),
            "SLIPWAY_SANDBOX": str(self.folder),
            "SLIPWAY_CACHE": str(cache.root()),
        }
