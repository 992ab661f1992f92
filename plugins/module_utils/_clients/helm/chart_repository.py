"""Downloads a chart from an HTTP repository. Helm would need two processes, and the password on its command line."""

import hashlib
from urllib.parse import urljoin, urlsplit

import yaml

from ..._core.clock import Clock
from ..._core.findings import Failure, Id, blocker
from ..._core.tree import dig
from ..._kubernetes.manifests import check_size
from ..._kubernetes.release import Chart, public_url
from ..kube.errors import causes
from ..retry import retry

MAX_DOWNLOAD_BYTES = 64 * 2**20
_ATTEMPTS = 4


class _Transient(Failure):
    """A download failed in a way that another attempt may not."""


def download(chart: Chart, clock: Clock | None = None) -> bytes:
    def pause(_: Failure, failures: int) -> float | None:
        return 0.2 * failures**2 if failures < _ATTEMPTS else None

    def get(url: str) -> bytes:
        return retry(lambda: _get(url, chart), _Transient, pause, clock or Clock())

    if not chart.repository:
        return get(chart.ref)
    base = f"{chart.repository.rstrip('/')}/"
    try:
        check_size(index := get(f"{base}index.yaml"), public_url(f"{base}index.yaml"))
        entries = dig(yaml.load(index, yaml.CBaseLoader), "entries", chart.ref) or ()
        offered = {each["version"].removeprefix("v"): (each["urls"][0], each.get("digest")) for each in entries}
    except (yaml.YAMLError, TypeError, LookupError, AttributeError):
        raise _unavailable(chart, "Its index.yaml is not a chart index.", "Check the repository's address.") from None
    if chart.version.removeprefix("v") not in offered:
        reason = f"The repository has no version {chart.version} of it; it has {', '.join([*offered][:10]) or 'none'}."
        raise _unavailable(chart, reason, "Correct the chart's name or version.")
    url, digest = offered[chart.version.removeprefix("v")]
    content = get(urljoin(base, url))
    if digest and hashlib.sha256(content).hexdigest() != digest.removeprefix("sha256:"):
        raise _unavailable(chart, "The download does not match the index's digest.", "Rebuild the repository's index.")
    return content


def _get(url: str, chart: Chart) -> bytes:
    import requests
    from requests.auth import HTTPBasicAuth

    # An index may point anywhere, and the login is for the repository alone.
    at_home = urlsplit(url)[:2] == urlsplit(chart.repository or chart.ref)[:2]
    login = HTTPBasicAuth(chart.username.encode(), chart.password.encode()) if chart.username and at_home else None
    try:
        with requests.get(url, auth=login, verify=chart.ca_file or True, timeout=(5, 30), stream=True) as response:
            if response.ok:
                content = bytearray()
                for chunk in response.iter_content(2**16):
                    content += chunk
                    if len(content) > MAX_DOWNLOAD_BYTES:
                        reason = f"The download exceeds {MAX_DOWNLOAD_BYTES // 2**20} MiB."
                        raise _unavailable(chart, reason, "Use a smaller repository, or an OCI registry.")
                return bytes(content)
            problem = f"{response.status_code} {response.reason}"
            transient = response.status_code >= 500 or response.status_code == 429
    except OSError as error:
        problem = str([*causes(error)][-1])
        transient = not isinstance(error, requests.exceptions.SSLError | ValueError)
    reason, fix = f"{public_url(url)} cannot be fetched: {problem}.", "Check the address, the login and the CA file."
    raise (_Transient if transient else Failure)(blocker(Id.CHART_UNAVAILABLE, chart.label, reason, fix))


def _unavailable(chart: Chart, reason: str, fix: str) -> Failure:
    return Failure(blocker(Id.CHART_UNAVAILABLE, chart.label, reason, fix))
