"""Edits one chart's values. Rules edit only through this class, so that every edit is traced for the report."""

from dataclasses import dataclass, field
from typing import Any

from ...._core.findings import Finding, Id, blocker, note, warning
from ...._core.tree import dig
from .options import Options
from .paths import ABSENT, Key, Path, Values, copied, dotted, is_empty, lookup, same, split

# Lists that add up when two keys become one, and the field that may occur only once in each.
_ADDITIVE = {"volumes": "name", "volumeMounts": "mountPath", "tolerations": "", "imagePullSecrets": "name"}


@dataclass
class KeyTrace:
    """What became of an input key and of all below it that has no trace of its own."""

    targets: list[Path] = field(default_factory=list)
    reshaped: bool = False
    why: str = ""


@dataclass(frozen=True)
class Addition:
    """A value that the input did not hold. `value` goes into the report, so it is never a secret."""

    path: Path
    value: Any
    why: str


class ValuesEditor:
    def __init__(self, source: Values, options: Options) -> None:
        self.options = options
        self.source: Values = copied(source)
        self.tree: Values = copied(source)
        self.findings: list[Finding] = []
        self.leftovers: list[tuple[str, str]] = []
        self.traces: dict[Path, KeyTrace] = {}
        self.additions: list[Addition] = []
        self._origins: dict[Path, Path] = {}

    def old(self, key: Key, default: Any = None) -> Any:
        """The input's value of a key, whatever the rules have done since."""
        return dig(self.source, *split(key), default=default)

    def get(self, key: Key, default: Any = None) -> Any:
        return dig(self.tree, *split(key), default=default)

    def has(self, key: Key) -> bool:
        return lookup(self.tree, key) is not ABSENT

    def was_on(self, key: Key, *, default: bool) -> bool:
        """Whether a 7.x switch was on. Null deletes the chart's default, which turns the switch off."""
        value = lookup(self.source, key)
        return default if value is ABSENT else bool(value)

    def block(self, id: Id, key: Key, reason: str, fix: str) -> None:
        self.findings.append(blocker(id, dotted(key), reason, fix))

    def warn(self, id: Id, key: Key, reason: str, fix: str) -> None:
        self.findings.append(warning(id, dotted(key), reason, fix))

    def leftover(self, key: Key, reason: str, fix: str, id: Id = Id.LEFTOVER_SHAPE) -> None:
        """Warns of a key or a shape from 7.x in values for 8.x."""
        self.leftovers.append((dotted(key), reason))
        self.warn(id, key, reason, fix)

    def note(self, id: Id, key: Key, reason: str, fix: str) -> None:
        self.findings.append(note(id, dotted(key), reason, fix))

    def remove(self, key: Key, why: str) -> None:
        if self.has(key):
            self._take(split(key))
            self.traces[split(key)] = KeyTrace(why=why)

    def refuse(self, id: Id, key: Key, reason: str, fix: str) -> None:
        """Adds a blocker, and hides the value from the rules that follow, so that they report the rest."""
        self.block(id, key, reason, fix)
        self.remove(key, "Cannot be converted.")
        parent = lookup(self.source, split(key)[:-1])
        if isinstance(parent, dict):
            parent.pop(split(key)[-1], None)

    def move(self, key: Key, *targets: Key, value: Any = ABSENT) -> None:
        """Puts a key, or `value` instead, at each target. What a target already holds is never overwritten."""
        path = split(key)
        taken = self._take(path)
        self.traces.setdefault(path, KeyTrace()).reshaped |= value is not ABSENT
        for target in targets:
            self._send(path, split(target), taken if value is ABSENT else value)

    def spread(self, key: Key, *targets: Key) -> None:
        """Drops a key whose content a rule has already worked into the targets."""
        self._take(split(key))
        self.traces[split(key)] = KeyTrace([split(target) for target in targets], reshaped=True)

    def copy(self, key: Key, target: Key) -> None:
        """Puts what the input holds at `key` at the target as well."""
        path = split(key)
        self.traces.setdefault(path, KeyTrace([path]))
        self._send(path, split(target), self.old(path))

    def rewrite(self, key: Key, value: Any) -> None:
        """Gives a key the form that 8.x needs."""
        path = split(key)
        if not same(lookup(self.tree, path), value):
            self._set(path, value)
            self.traces.setdefault(path, KeyTrace([path])).reshaped = True

    def add(self, key: Key, value: Any, why: str) -> None:
        """Sets a key, unless it holds a value."""
        path = split(key)
        if self.get(path) is None:
            if self.has(path):
                self.traces[path] = KeyTrace([path], reshaped=True)
            self._set(path, copied(value))
            self.additions.append(Addition(path, value, why))

    def _send(self, origin: Path, target: Path, value: Any) -> None:
        self.traces[origin].targets.append(target)
        self._put(origin, target, copied(value))

    def _put(self, origin: Path, target: Path, value: Any) -> None:
        present = lookup(self.tree, target)
        if is_empty(present):
            if present is not ABSENT and lookup(self.source, target) is not ABSENT:
                self.traces.setdefault(target, KeyTrace([target])).reshaped = True
            self._set(target, value)
            self._origins[target] = origin
        elif same(present, value) or is_empty(value):
            return
        elif isinstance(present, dict) and isinstance(value, dict) and target[-1] != "affinity":
            for name, item in value.items():
                self._put((*origin, name), (*target, name), item)
        elif isinstance(present, list) and isinstance(value, list) and target[-1] in _ADDITIVE:
            self._join(origin, target, value)
        else:
            self._disagree(origin, target, "they disagree")

    def _join(self, origin: Path, target: Path, items: list[Any]) -> None:
        """Joins two lists, the new items first: rules go from the specific key to the general one."""
        present = self.get(target)
        unique = _ADDITIVE[target[-1]]

        def identity(item: Any) -> str:
            if not isinstance(item, dict):
                return repr(item)
            return repr(item[unique] if unique in item else sorted(item.items()))

        known = {identity(item): item for item in present}
        if any(known.get(identity(item), item) != item for item in items):
            self._disagree(origin, target, f"they hold different entries with the same {unique}")
        self._set(target, [item for item in items if identity(item) not in known] + present)
        for contributor in (origin, self._origin_of(target)):
            self.traces.setdefault(contributor, KeyTrace([target])).reshaped = True

    def _disagree(self, loser: Path, target: Path, how: str) -> None:
        winner = dotted(self._origin_of(target))
        reason = f"{winner} and {dotted(loser)} become one setting, and {how}. The result follows {winner}."
        fix = f"Check {dotted(target)}, and change it if you want what {dotted(loser)} said."
        self.warn(Id.SETTINGS_DISAGREE, target, reason, fix)

    def _origin_of(self, target: Path) -> Path:
        for length in range(len(target), 0, -1):
            if origin := self._origins.get(target[:length]):
                return (*origin, *target[length:])
        return target

    def _set(self, path: Path, value: Any) -> None:
        node = self.tree
        for depth, part in enumerate(path[:-1], start=1):
            if not isinstance(node.get(part), dict):
                if part in node:
                    self.traces.setdefault(path[:depth], KeyTrace([path[:depth]], reshaped=True))
                node[part] = {}
            node = node[part]
        node[path[-1]] = value

    def _take(self, path: Path) -> Any:
        """Removes and returns a key, along with each section that this leaves empty."""
        parent = lookup(self.tree, path[:-1])
        value = parent.pop(path[-1])
        # An entry of compute.nodes stays even so, as others may name it among their definitions.
        if not parent and len(path) > 1 and path[:-2] != ("compute", "nodes"):
            self._take(path[:-1])
        return value
