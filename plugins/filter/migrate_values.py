DOCUMENTATION = r"""
name: migrate_values
short_description: Convert SUNK 7.x Helm values to 8.x
description:
  - Converts values that are already loaded. For files, the module M(slipway.slurm.migrate_values) keeps the
    comments, reads YAML exactly as Helm does, and writes a report.
  - Fails if there is a blocker. The result holds whatever secrets the input does.
author:
  - The slipway.slurm maintainers
extends_documentation_fragment:
  - slipway.slurm.values
options:
  _input:
    description: The values, or a list of them to merge in order as Helm does.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Convert a release's values
  ansible.builtin.set_fact:
    new_values: "{{ (old_values | slipway.slurm.migrate_values(login_groups=['slurm-users'])).converted }}"
"""

RETURN = r"""
_value:
  description: The conversion.
  type: dict
  contains:
    converted:
      description: The 8.x values.
      type: dict
    findings:
      description: Each warning and note, with its C(id), C(severity), C(path), C(reason) and C(fix).
      type: list
      elements: dict
    ledger:
      description: Each input value's C(path), its C(fate), the keys that it went C(to), and C(why) if it was removed.
      type: list
      elements: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._core.findings import Failure, require
from ..module_utils._core.tree import merge
from ..module_utils._platforms.sunk.conversion.convert import convert
from ..module_utils._platforms.sunk.conversion.options import ARGUMENTS, Options


def migrate_values(values: Any, **arguments: Any) -> dict[str, Any]:
    layers = values if isinstance(values, list) else [values]
    if not all(isinstance(layer, Mapping) for layer in layers):
        raise AnsibleFilterError("migrate_values needs a dictionary or a list of them. Pass text through from_yaml.")
    checked = ArgumentSpecValidator(ARGUMENTS).validate(arguments)
    if checked.error_messages:
        raise AnsibleFilterError(f"migrate_values has a wrong option: {' '.join(checked.error_messages)}")
    try:
        conversion = convert(merge({}, *layers), Options.of(checked.validated_parameters))
        require(conversion.findings)
    except Failure as failure:
        raise AnsibleFilterError(str(failure)) from None
    return {
        "converted": conversion.values,
        "findings": [finding.as_dict() for finding in conversion.findings],
        "ledger": [entry.as_dict() for entry in conversion.ledger],
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"migrate_values": migrate_values}
