"""Setting one key of a description."""

from ansible_collections.slipway.slurm.plugins.module_utils._config.description.cluster import DESCRIPTION
from ansible_collections.slipway.slurm.plugins.module_utils._config.schema.containers import ListOf, declared

SETTINGS = dict(declared(DESCRIPTION))


def with_setting(variables, key, value, above=""):
    """A copy with the dotted key set. In a list of sections, the last item gets it."""
    name, _, rest = key.partition(".")
    if rest and isinstance(SETTINGS[above + name].type, ListOf):
        *others, last = variables.get(name) or [{}]
        value = [*others, with_setting(last, rest, value, f"{above}{name}.")]
    elif rest:
        value = with_setting(variables.get(name) or {}, rest, value, f"{above}{name}.")
    return {**variables, name: value}
