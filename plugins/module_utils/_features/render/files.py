"""A description as files for Helm, kubectl or Argo CD. No cluster is asked, and no secret is written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..._argocd import applications
from ..._config.description.cluster import Description
from ..._core.findings import Finding, Id, note
from ..._core.yaml_text import dump_documents
from ..._kubernetes.secret import SecretSpec
from ..._platforms.base.interface import Live, Part
from ..._platforms.registry import PLATFORMS

OBJECTS = "objects.yaml"
APPLICATIONS = "applications.yaml"


def render(description: Description) -> tuple[dict[str, str], list[Finding]]:
    """Each file's text by name. OBJECTS holds what must be applied beside them."""
    desired = PLATFORMS[description.platform].desired(description, Live())
    stages, findings, by_argocd = desired.stages, list(desired.findings), description.delivery == "argocd"
    secrets = [spec for stage in stages for spec in stage.secrets]
    beside = [
        applications.in_wave(stage, obj) if by_argocd else obj
        for stage in stages
        if stage.part is not Part.CLUSTER
        for obj in stage.objects
    ]
    files: dict[str, Any] = {**desired.files, **({OBJECTS: beside} if beside else {})}
    if by_argocd:
        files[APPLICATIONS] = [applications.application(description, it, it.release) for it in stages if it.release]
        secrets += applications.repository_secrets(description, stages)
        findings += [*applications.check(description, stages), _UNGUARDED]
    texts = {name: dump_documents(each if isinstance(each, list) else [each]) for name, each in files.items()}
    return texts, [*findings, *_secrets(secrets)]


_UNGUARDED = note(
    Id.RENDER_UNGUARDED,
    "slipway_delivery",
    "Argo CD prunes whatever a commit drops, and these files were made with no look at the cluster.",
    "Run the plan playbook before you commit them; it has the deletion guard.",
)


def _secrets(specs: Sequence[SecretSpec]) -> Iterator[Finding]:
    if listed := "; ".join(
        f"{each.namespace}/{each.name} ({', '.join([*each.data, *each.generate, *each.copy])})" for each in specs
    ):
        reason = f"The files refer to Secrets that they do not hold: {listed}."
        yield note(Id.SECRETS_NOT_RENDERED, "slipway_output_dir", reason, "Make them first, or run create, which does.")
