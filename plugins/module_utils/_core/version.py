"""Release numbers and image references."""

from __future__ import annotations

import re
from typing import NamedTuple


class Version(NamedTuple):
    """A release number. It compares with plain tuples, so `version >= (1, 2)` works."""

    major: int
    minor: int
    patch: int = 0

    @classmethod
    def find(cls, text: str) -> Version | None:
        """The first release number in a label, a tag or a server's answer."""
        match = re.search(r"([0-9]{1,9})\.([0-9]{1,9})(?:\.([0-9]{1,9}))?", text)
        return cls(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None

    @property
    def series(self) -> tuple[int, int]:
        return self.major, self.minor

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def image_values(image: str) -> dict[str, str]:
    """An image as charts take it. They join both parts with a colon, which restores a digest as well."""
    repository, _, tag = image.rpartition(":")
    return {"repository": repository, "tag": tag}


def slurm_release(image: str) -> str | None:
    """The Slurm major release, such as 25.11, that an image's tag starts with."""
    match = re.match(r"v?([0-9]{2}\.[0-9]{2})\b", image_values(image.partition("@")[0])["tag"])
    return match[1] if match else None


def releases_between(older: str, newer: str) -> int:
    """How many Slurm releases lead from one, such as 24.11, to the other. There have been two a year since 24.05."""

    def ordinal(release: str) -> int:
        if release < "24.05":
            return -sum(each >= release for each in ("21.08", "22.05", "23.02", "23.11"))
        year, _, month = release.partition(".")
        return (int(year) - 24) * 2 + (month > "05")

    return ordinal(newer) - ordinal(older)
