"""A description as files for Helm, kubectl or Argo CD. No cluster is asked, and no secret is written."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..._cluster.delivery.registry import delivery_of
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, note
from ..._core.yaml_text import dump_documents
from ..._kubernetes.secret import SecretSpec
from ..._platforms.base.interface import Live, Part
from ..._platforms.registry import PLATFORMS

OBJECTS = "objects.yaml"


def render(description: Description) -> tuple[dict[str, str], list[Finding]]:
    """Each file's text by name. OBJECTS holds what must be applied beside them."""
    desired = PLATFORMS[description.platform].desired(description, Live())
    stages, delivery = desired.stages, delivery_of(description)
    beside = [delivery.ordered(each, obj) for each in stages if each.part is not Part.CLUSTER for obj in each.objects]
    added = delivery.render(stages)
    files: dict[str, Any] = {**desired.files, **({OBJECTS: beside} if beside else {}), **added.files}
    texts = {name: dump_documents(each if isinstance(each, list) else [each]) for name, each in files.items()}
    secrets = [*(spec for stage in stages for spec in stage.secrets), *added.secrets]
    return texts, [*desired.findings, *added.findings, *_secrets(secrets)]


def _secrets(specs: Sequence[SecretSpec]) -> Iterator[Finding]:
    if listed := "; ".join(
        f"{each.namespace}/{each.name} ({', '.join([*each.data, *each.generate, *each.copy])})" for each in specs
    ):
        reason = f"The files refer to Secrets that they do not hold: {listed}."
        yield note(Id.SECRETS_NOT_RENDERED, "slipway_output_dir", reason, "Make them first, or run create, which does.")
