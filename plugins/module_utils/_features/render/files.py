"""A description as files for Helm, kubectl or Argo CD. No cluster is asked, and no secret is written."""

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
    findings = [*desired.findings, *added.findings]
    if secrets:
        reason = f"The files refer to Secrets that they do not hold: {'; '.join(map(_with_keys, secrets))}."
        fix = "Make them first, or run create, which does."
        findings.append(note(Id.SECRETS_NOT_RENDERED, "slipway_output_dir", reason, fix))
    return texts, findings


def _with_keys(secret: SecretSpec) -> str:
    return f"{secret.namespace}/{secret.name} ({', '.join([*secret.data, *secret.generate, *secret.copy])})"
