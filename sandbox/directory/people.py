"""The people in the sandbox's directories. LDAP and SCIM hold the same ones."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

FILE = "people.json"
GROUPS = {"slurm-users": 5000, "hpc-admins": 5001, "physics": 5002, "biology": 5003, "visitors": 5004}


@dataclass(frozen=True)
class Person:
    """Their primary group has their UID, and no entry."""

    name: str
    uid: int
    groups: tuple[str, ...] = ()
    active: bool = True


PEOPLE = (
    Person("alice", 2001, ("slurm-users", "hpc-admins", "physics")),
    Person("bob", 2002, ("slurm-users", "biology")),
    Person("carol", 2003, ("slurm-users", "physics")),
    Person("dave", 2004, ("visitors",)),
    Person("erin", 2005, ("slurm-users",), active=False),
)


def members(people: Iterable[Person], group: str) -> list[str]:
    return [person.name for person in people if group in person.groups]


def save(path: Path, people: Iterable[Person]) -> None:
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps([asdict(person) for person in people]))
    draft.replace(path)


def parse(text: str) -> list[Person]:
    return [Person(**{**each, "groups": tuple(each["groups"])}) for each in json.loads(text)]
