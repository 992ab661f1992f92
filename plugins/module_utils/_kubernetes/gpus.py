"""GPUs among a container's resources."""

import re
from collections.abc import Mapping
from typing import Any

from .._core.tree import dig

_GPU = re.compile(r"gpu|accelerator|/mig-")


def may_have_gpus(resources: Any) -> bool:
    """Whether they name a GPU, a part of one, or a claim, which does not say what it holds."""
    amounts = (dig(resources, kind) for kind in ("requests", "limits"))
    named = (name for each in amounts if isinstance(each, Mapping) for name, count in each.items() if str(count) != "0")
    return bool(dig(resources, "claims")) or any(map(_GPU.search, named))
