"""Tiny's custom kinds. No operator acts on them: they stand in for a vendor's."""

from ..base.kinds import CustomKind

GROUP = "tiny.example.org"
API = f"{GROUP}/v1"
KINDS = (
    CustomKind(API, "Strongbox", "what is in the box", database=True),
    CustomKind(API, "Shift", dependent=True),
)
