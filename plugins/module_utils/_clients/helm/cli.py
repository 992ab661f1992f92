"""The `helm` program, 3 or 4, with Kube's credentials and a home of its own."""

import base64
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path

from ..._core.clock import Clock
from ..._core.findings import Failure, Id, blocker
from ..._core.masking import Scrubber
from ..._core.objects import Object
from ..._core.tree import leaves
from ..._core.yaml_text import dump_json
from ..._kubernetes.manifests import objects_in, parse
from ..._kubernetes.release import Chart, ReleaseSpec
from ..kube.connection import Connection
from ..retry import RetryPolicy, retry
from ..secret_files import SecretFiles
from . import chart_repository
from .chart_package import Package, inspect
from .release_records import REVISION_LABEL, SWEEP_LABEL

OLDEST = (3, 13)  # The first with --dry-run=server, --labels and --plain-http.
HOOK_SECONDS = 300
HISTORY = 10
_ATTEMPTS = 6
_TRANSIENT = re.compile(
    r"connection (refused|reset|broken)|\bEOF\b|broken pipe|i/o timeout|handshake timeout|connection lost|unreachable"
    r"|too many requests|unable to handle the request|service unavailable|bad gateway|error on the server"
    r"|internal (server )?error|etcdserver|the object has been modified|provide credentials|Timeout:|server closed"
    # A token that ended while Helm ran, and a write that it repeated because the first answer was lost.
    r"|(?<!401 )(?-i:Unauthorized)|already exists",
    re.IGNORECASE,
)
_OUTAGE = re.compile(r"connection refused|unable to handle the request|bad gateway", re.IGNORECASE)
_SECRET_NAME = re.compile(r"passw|secret|token|key|credential", re.IGNORECASE)


class HelmError(Failure):
    """Helm ran and failed. `transient` says that the cause may pass."""

    def __init__(self, id: Id, subject: str, output: str, fix: str) -> None:
        self.output = output
        self.transient = bool(_TRANSIENT.search(output))
        fix = f"If the server's fault has passed, run again. Otherwise: {fix}" if self.transient else fix
        super().__init__(blocker(id, subject, f"Helm says: {output.rstrip('.')}.", fix))


class Helm:
    def __init__(
        self,
        connection: Connection,
        environment: Mapping[str, str],
        retries: RetryPolicy | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._retries, self._clock = retries or RetryPolicy(), clock or Clock()
        self._connection = connection
        self._environment = environment
        self._home = tempfile.TemporaryDirectory(prefix="slipway-helm-")
        self._packages: dict[Chart, Package] = {}

    def close(self) -> None:
        self._home.cleanup()

    @cached_property
    def program(self) -> str:
        if found := shutil.which("helm", path=self._environment.get("PATH")):
            return found
        fix = "Install Helm 3.13 or later, or Helm 4, where the module runs: https://helm.sh/docs/intro/install/"
        raise Failure(blocker(Id.HELM_MISSING, "helm", "The program helm is not on PATH.", fix))

    @cached_property
    def version(self) -> tuple[int, ...]:
        text = self._run(["version", "--template={{.Version}}"], Id.HELM_UNUSABLE, "helm", "Install Helm again.")
        version = tuple(map(int, re.findall(r"\d+", text)[:3]))
        if version < OLDEST:
            reason = f"{self.program} is {text.strip()[:40] or 'of no known version'}, which is too old."
            raise Failure(blocker(Id.HELM_TOO_OLD, "helm", reason, "Install Helm 3.13 or later, or Helm 4."))
        return version

    def fetch(self, chart: Chart) -> Package:
        """The chart on disk. It is downloaded once, so that what is installed is what was planned."""
        _ = self.program
        if chart not in self._packages:
            package = inspect(self._locate(chart), chart.label)
            if chart.version and package.version.removeprefix("v") != chart.version.removeprefix("v"):
                reason = f"The chart is version {package.version}, not {chart.version}."
                fix = "Name one exact version, the chart's own."
                raise Failure(blocker(Id.CHART_VERSION, chart.label, reason, fix))
            self._packages[chart] = package
        return self._packages[chart]

    def render(
        self,
        spec: ReleaseSpec,
        kube_version: str,
        api_versions: Sequence[str] = (),
        *,
        upgrade: bool = False,
        crds: bool = False,
    ) -> list[Object]:
        """The release's objects, hooks aside. Only a chart that uses `lookup` is shown the cluster."""
        package = self.fetch(spec.chart)
        flags = ["--no-hooks", f"--kube-version={kube_version}", *(f"--api-versions={each}" for each in api_versions)]
        flags += ["--is-upgrade"] * upgrade + ["--include-crds"] * crds
        fix = "Correct the values, or the chart."

        def template(*more: str, connected: bool) -> str:
            arguments = ["template", *flags, *more, *self._operands(spec)]
            run = partial(self._run, arguments, Id.CHART_RENDER_FAILED, spec.chart.label, fix, spec)
            return self._retried(partial(run, connected=connected), connected)

        if not package.looks_up or crds:
            text = template(connected=False)
        else:
            try:
                text = template("--dry-run=server", "--disable-openapi-validation", connected=True)
            except HelmError as error:
                # Helm 4 also checks the result against the cluster, but only the plan knows what is still to come.
                if not re.search("unable to build kubernetes objects|cannot be imported", error.output):
                    raise
                text = template(connected=False)
        return objects_in(parse(text, spec.chart.label), spec.chart.label)

    def upgrade(
        self,
        spec: ReleaseSpec,
        revision: int,
        description: str,
        secrets: Sequence[str | bytes] = (),
        drops: bool = False,
    ) -> None:
        """Installs or upgrades, with exactly these values, and without waiting for pods.

        A revision that `drops` objects is labelled until they are known to be gone.
        """
        flags = ["--install", "--reset-values", f"--history-max={HISTORY}", f"--timeout={HOOK_SECONDS}s"]
        flags += [f"--description={description}", f"--labels={REVISION_LABEL}={revision}"]
        flags += [f"--labels={SWEEP_LABEL}={revision}"] * drops
        # The plan has validated the objects, and Helm would download the whole OpenAPI document to do it again.
        flags += ["--disable-openapi-validation"]
        flags += ["--server-side=true", "--force-conflicts"] if self.version >= (4,) else []
        arguments, subject = ["upgrade", *flags, *self._operands(spec)], f"Release {spec.namespace}/{spec.name}"
        fix = "Correct the cause, then run again."
        self._run(arguments, Id.RELEASE_FAILED, subject, fix, spec, connected=True, secrets=secrets)

    def uninstall(self, name: str, namespace: str) -> None:
        arguments = ["uninstall", "--ignore-not-found", f"--namespace={namespace}", "--", name]
        fix = "Correct the cause, then run again."
        self._run(arguments, Id.RELEASE_FAILED, f"Release {namespace}/{name}", fix, connected=True)

    def _operands(self, spec: ReleaseSpec) -> list[str]:
        return [f"--namespace={spec.namespace}", "--values=-", "--", spec.name, str(self.fetch(spec.chart).path)]

    def _locate(self, chart: Chart) -> Path:
        if not chart.repository and "://" not in chart.ref:
            return Path(chart.ref).expanduser().absolute()
        if not chart.version and (chart.repository or chart.ref.startswith("oci://")):
            reason = "A chart from a registry or a repository needs a version."
            raise Failure(blocker(Id.CHART_VERSION, chart.label, reason, "Name one exact version."))
        folder = Path(tempfile.mkdtemp(dir=self._home.name))
        address = f"{chart.repository.rstrip('/')}/{chart.ref}" if chart.repository else chart.ref
        if not address.startswith("oci://"):
            (folder / "chart.tgz").write_bytes(chart_repository.download(chart, self._clock))
            return folder / "chart.tgz"
        flags = [f"--version={chart.version}", f"--destination={folder}", *["--plain-http"] * chart.plain_http]
        flags += [f"--ca-file={chart.ca_file}"] if chart.ca_file else []
        login = f"{chart.username}:{chart.password}".encode()
        auths = {address.split("/")[2]: {"auth": base64.b64encode(login).decode()}} if chart.username else {}
        fix = "Check the chart's address and version, the login and the CA file."
        pull = partial(self._run, ["pull", *flags, "--", address], Id.CHART_UNAVAILABLE, address, fix, auths=auths)
        self._retried(pull, connected=False)
        return next(folder.glob("*.tgz"))

    def _retried(self, run: Callable[[], str], connected: bool) -> str:
        started = self._clock.monotonic()

        def pause(error: HelmError, failures: int) -> float | None:
            _ = self.version  # An old Helm fails on a flag, and should be named as the cause.
            in_time = self._clock.monotonic() - started < self._retries.outage
            down = connected and in_time and _OUTAGE.search(error.output)
            if not (down or (error.transient and failures < _ATTEMPTS)):
                return None
            if connected:
                self._connection.credentials(renew=True)
            return self._retries.delay(failures - 1)

        return retry(run, HelmError, pause, self._clock)

    def _run(
        self,
        arguments: Sequence[str],
        id: Id,
        subject: str,
        fix: str,
        spec: ReleaseSpec | None = None,
        *,
        connected: bool = False,
        auths: Object | None = None,
        secrets: Sequence[str | bytes] = (),
    ) -> str:
        values = dict(spec.values) if spec else {}
        # Not a pipe: if this process were killed before it wrote to one, Helm would upgrade with no values at all.
        with closing(SecretFiles()) as files, Path(files.add(dump_json(values))).open("rb") as stdin:
            environment = self._isolated()
            if connected:
                environment["KUBECONFIG"] = files.add(json.dumps(self._connection.credentials().kubeconfig()).encode())
            if auths:
                environment["HELM_REGISTRY_CONFIG"] = files.add(json.dumps({"auths": auths}).encode())
            try:
                done = subprocess.run(
                    [self.program, *arguments],
                    stdin=stdin,
                    capture_output=True,
                    env=environment,
                    pass_fds=files.descriptors,
                    timeout=3 * HOOK_SECONDS,
                    check=False,
                )
            except (subprocess.TimeoutExpired, OSError) as error:
                reason = f"Helm did not run to its end ({type(error).__name__})."
                raise Failure(blocker(id, subject, reason, fix)) from None
        if done.returncode == 0:
            return done.stdout.decode()
        named = (value for path, value in leaves(values) if isinstance(value, str) and _SECRET_NAME.search(path[-1]))
        output = Scrubber([*secrets, *named]).text(done.stderr.decode(errors="replace"))
        output = output.partition("Error: ")[2] or output
        # Helm 3 quotes the whole patch that failed.
        output = re.sub(r'patch: "(?:\\.|[^"\\])*"', "patch", output.partition("Use --debug")[0])
        raise HelmError(id, subject, " ".join(output.replace(self._home.name, "").split())[:2000], fix)

    def _isolated(self) -> dict[str, str]:
        """Helm's environment, without the user's own settings, plugins and repositories."""
        kept = {name: value for name, value in self._environment.items() if not name.startswith("HELM_")}
        home = self._home.name
        homes = {f"HELM_{part}_HOME": f"{home}/{part.lower()}" for part in ("CACHE", "CONFIG", "DATA")}
        places = {"KUBECONFIG": f"{home}/none", "KUBECACHEDIR": f"{home}/kube", "DOCKER_CONFIG": f"{home}/docker"}
        return {**kept, **homes, **places, "HELM_BURST_LIMIT": "500", "HELM_QPS": "200"}
