"""Where a vendor's chart is found, and the Secrets with which its images are pulled."""

from ..._config.description.cluster import Description
from ..._config.description.software import Charts
from ..._core.objects import Ref
from ..._core.version import Version
from ..._kubernetes.release import Chart


def locate(charts: Charts, own: str | None, vendor: str, name: str, version: Version) -> Chart:
    """The chart at its `own` location, else `name` in the description's repository, else in the `vendor`'s."""
    repository = (charts.repository or vendor).rstrip("/")
    classic = not own and repository.startswith(("http://", "https://"))
    if own or classic:
        ref = own or name
    else:
        ref = f"{repository}/{name}" if repository.startswith("oci://") else f"{repository}/{name}-{version}.tgz"
    return Chart(
        ref=ref,
        version=str(version),
        repository=repository if classic else "",
        username=charts.username or "",
        password=charts.password.value if charts.password else "",
        ca_file=charts.ca_file or "",
        plain_http=charts.plain_http,
    )


def pull_secrets(description: Description, operator_namespace: str) -> list[tuple[str, Ref]]:
    namespaces = [description.namespace, *([operator_namespace] if description.operator.manage else [])]
    refs = (Ref("v1", "Secret", name, each) for name in description.images.pull_secrets for each in namespaces)
    return [("slipway_images.pull_secrets", ref) for ref in refs]
