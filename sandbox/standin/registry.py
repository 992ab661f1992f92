"""Every front end that the operator process runs."""

from importlib import import_module

from sandbox.standin.kube import FrontEnd

# Modules of this package that have a FRONT_END.
_MODULES = (
    "volumes",
    "balancers",
    "hostnames",
    "slinky",
    "moco",
    "sunk",
    "argocd",
)

FRONT_ENDS: tuple[FrontEnd, ...] = tuple(import_module(f"sandbox.standin.{name}").FRONT_END for name in _MODULES)
