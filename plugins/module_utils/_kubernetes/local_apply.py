"""What a server-side apply would leave, for an account that may not ask the server by a dry run.

It keeps what the server has added or respelt, so that an object which is as wanted shows no change.
"""

import json
from contextlib import suppress
from typing import Any

from .._core.objects import Object
from .._core.quantity import amount
from .comparison import applied_fields, covers
from .manifests import with_data_only

_QUANTITIES = ("limits", "requests", "sizeLimit", "divisor")


def simulate_apply(live: Object, wanted: Object, manager: str) -> Object:
    owned = applied_fields(live, manager, wanted["apiVersion"]) or {}
    after: Object = _merged(live, with_data_only(wanted), owned, False)
    return after


def _merged(live: Any, wanted: Any, owned: Object, quantity: bool) -> Any:
    """`wanted` over `live`, without the fields that the manager `owned` (as FieldsV1) and no longer wants."""
    if isinstance(live, dict) and isinstance(wanted, dict):
        after = {key: value for key, value in live.items() if f"f:{key}" not in owned}
        for key, value in wanted.items():
            if isinstance(value, dict) and owned.get(f"f:{key}") == {} and not covers(live.get(key), value):
                after[key] = value  # A map that is owned whole, such as a selector, is replaced whole.
            elif key in live or value:  # The server stores no empty value of a built-in kind.
                after[key] = _merged(live.get(key), value, owned.get(f"f:{key}", {}), quantity or key in _QUANTITIES)
        return after
    if isinstance(live, list) and isinstance(wanted, list):
        pairs = ((_counterpart(live, wanted, index), wants) for index, wants in enumerate(wanted))
        return [_merged(has, wants, _of_item(owned, has), quantity) for has, wants in pairs]
    with suppress(ValueError):
        if quantity and live is not None and amount(live) == amount(wanted):
            return live
    return wanted


def _counterpart(live: list[Any], wanted: list[Any], index: int) -> Any:
    name = wanted[index].get("name") if isinstance(wanted[index], dict) else None
    namesakes = [each for each in live if name and isinstance(each, dict) and each.get("name") == name]
    if len(namesakes) == 1:
        return namesakes[0]
    return live[index] if len(live) == len(wanted) and (namesakes or not name) else None


def _of_item(owned: Object, item: Any) -> Object:
    keyed = ((json.loads(key[2:]), below) for key, below in owned.items() if key.startswith("k:"))
    return next((below for key, below in keyed if covers(item, key)), {})
