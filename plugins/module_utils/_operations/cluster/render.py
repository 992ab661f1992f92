"""A description as the files that Helm or kubectl would take. No cluster is asked, and no secret is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._model.description.cluster import Description
from ..._model.findings import Finding, note
from ..._model.yaml_text import dump_documents
from ..._platforms.interface import Desired, Live, Part
from ..._platforms.registry import PLATFORMS

OBJECTS = "objects.yaml"


def render(description: Description) -> tuple[dict[str, str], list[Finding]]:
    """Each file's text by name. OBJECTS holds what must be applied beside them."""
    desired = PLATFORMS[description.platform].desired(description, Live())
    beside = [obj for stage in desired.stages if stage.part is not Part.CLUSTER for obj in stage.objects]
    files: dict[str, Any] = {**desired.files, **({OBJECTS: beside} if beside else {})}
    texts = {name: dump_documents(each if isinstance(each, list) else [each]) for name, each in files.items()}
    return texts, [*desired.findings, *_secrets(desired)]


def _secrets(desired: Desired) -> Iterator[Finding]:
    specs = [spec for stage in desired.stages for spec in stage.secrets]
    if listed := "; ".join(
        f"{each.namespace}/{each.name} ({', '.join([*each.data, *each.generate])})" for each in specs
    ):
        reason = f"The files refer to Secrets that they do not hold: {listed}."
        yield note("secrets-not-rendered", "slipway_output_dir", reason, "Make them first, or run create, which does.")
