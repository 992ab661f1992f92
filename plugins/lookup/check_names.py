DOCUMENTATION = r"""
name: check_names
short_description: Fail if the name of a slipway_* variable is misspelt
version_added: 0.2.0
description:
  - For a task that reads no description, or that a misspelt name would skip. The error has the nearest known name.
options:
  _terms:
    description: Inputs, without the prefix C(slipway_), that are also refused when they are given only without it.
    type: list
    elements: str
author:
  - The slipway.slurm maintainers
"""

EXAMPLES = r"""
- name: Convert the values
  slipway.slurm.migrate_values:
    src: "{{ slipway_values_src }}"
  when: lookup('slipway.slurm.check_names')
"""

RETURN = r"""
_raw:
  description: Always true.
  type: list
  elements: bool
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._config.description.inputs import misprefixed, unknown_variables
from ..module_utils._core.findings import Failure


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: Mapping[str, Any] | None = None, **options: Any) -> list[bool]:
        names = list(variables or ())
        if findings := [*unknown_variables(names), *misprefixed(names, terms)]:
            raise AnsibleError(str(Failure(*findings)))
        return [True]
