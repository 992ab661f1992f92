"""Adds or changes a person in both directories. Run it inside, through `python -m sandbox exec`."""

import argparse
import re
from dataclasses import replace

from sandbox.directory import servers
from sandbox.directory.people import GROUPS, Person
from sandbox.state import State


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m sandbox.directory", description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--uid", type=int, help="default: the one they have, or the next free one")
    parser.add_argument("--groups", nargs="*", choices=GROUPS, help="default: the ones they have")
    parser.add_argument("--active", action=argparse.BooleanOptionalAction)
    options, state = parser.parse_args(), State.named()
    if not state.entered:
        parser.error("this works inside a sandbox: put `python -m sandbox exec` before it")
    if not re.fullmatch(r"\w[\w.-]*", options.name):
        parser.error("give a name of letters, digits, '.', '_' and '-'")
    everyone = {person.name: person for person in servers.everyone(state)}
    person = everyone.get(options.name) or Person(options.name, max(each.uid for each in everyone.values()) + 1)
    everyone[person.name] = replace(
        person,
        uid=person.uid if options.uid is None else options.uid,
        groups=person.groups if options.groups is None else tuple(options.groups),
        active=person.active if options.active is None else options.active,
    )
    servers.hold(state, list(everyone.values()))


if __name__ == "__main__":
    main()
