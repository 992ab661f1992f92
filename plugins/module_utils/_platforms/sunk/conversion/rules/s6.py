"""Converts s6 services: a list on compute nodes, still a map on login pods, and validated on both."""

from typing import Any

from ....._core.findings import Id
from ..editor import ValuesEditor
from ..paths import Values, is_empty, lookup, matches

# s6 itself has no limit by default, so the stand-in for "none" is generous.
TIMEOUT_MS = 3_600_000


def convert_s6(editor: ValuesEditor) -> None:
    for key in ("compute.s6", "login.s6"):
        services = editor.get(key)
        if is_empty(services):
            editor.remove(key, "Empty.")
        elif isinstance(services, list) and all(isinstance(lookup(item, "name"), str) for item in services):
            editor.rewrite(key, [_service(editor, f"{key}.{item['name']}", item) for item in services])
        elif isinstance(services, dict) and all(isinstance(item, dict | None) for item in services.values()):
            _convert_map(editor, key)
        else:
            reason = "It must map each service's name to its settings."
            editor.refuse(Id.WRONG_TYPE, key, reason, "Correct or delete it.")


def _convert_map(editor: ValuesEditor, key: str) -> None:
    services = {}
    for path in matches(editor.tree, f"{key}.*"):
        if service := editor.get(path):
            services[path[-1]] = _service(editor, f"{key}.{path[-1]}", service)
        else:
            editor.remove(path, "Empty, so there is no such service.")
    if services and key == "compute.s6":
        # The key named the service in 7.x, whatever the entry says.
        editor.rewrite(key, [{"name": name} | service | {"name": name} for name, service in services.items()])
    elif services:
        editor.rewrite(key, services)


def _service(editor: ValuesEditor, key: str, old: Values) -> Values:
    service: dict[str, Any] = {("depends" if name == "dependencies" else name): value for name, value in old.items()}
    if old.get("depends") and old.get("dependencies") and old["depends"] != old["dependencies"]:
        editor.block(Id.SETTINGS_DISAGREE, key, f"{key}.depends and {key}.dependencies differ.", "Keep one of them.")
    if isinstance(service.get("depends"), str):
        service["depends"] = service["depends"].split()
    longrun = service.get("type") == "longrun"
    if bool(service.get("script")) == bool(service.get("packages")) or (longrun and service.get("packages")):
        reason = "SUNK 8.x needs exactly one of script and packages in a service, and packages only in a oneshot."
        fix = "Give the packages a oneshot of their own, and let the script's service depend on it."
        editor.block(Id.INVALID_S6_SERVICE, key, reason, fix)
    elif service.get("script"):
        _require_timeout(editor, key, service, ("timeoutUp", "timeoutDown", "timeout") if longrun else ("timeoutUp",))
    if not longrun and service.get("timeoutDown") == 0:
        del service["timeoutDown"]  # No limit either way, and the reference allows the field only in a longrun.
    return service


def _require_timeout(editor: ValuesEditor, key: str, service: Values, fields: tuple[str, ...]) -> None:
    """Gives a service a real timeout. Whether 8.x takes 0, which is s6's "no limit", is not published."""
    if not any(service.get(field) for field in fields):
        service["timeoutUp"] = TIMEOUT_MS
        reason = f"The service had no time limit, and 8.x requires one. timeoutUp is now {TIMEOUT_MS} ms, an hour."
        editor.warn(Id.S6_TIMEOUT, key, reason, "Set timeoutUp to what the service needs.")
