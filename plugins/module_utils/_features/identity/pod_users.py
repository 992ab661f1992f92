"""Users and their homes, as one pod sees them. Names and paths travel on standard input, never in a command."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from ..._clients.pod_exec import Completed, PodExec, last_words
from ..._core.findings import Failure, Id, blocker
from ..._core.users import Directory, Group, User, unix_id
from .home_paths import HomeDirectory

_SECONDS = 60
_SECONDS_EACH = 0.1

# getent ends with 2 where a name is unknown, which is an answer.
_GETENT = """xargs -0 -r sh -c 'getent "$0" -- "$@" || [ $? = 2 ]' "$1" """

# Arguments: the volume, and `make` or `look`. Input: lines of UID:GID/PATH. Output: STATE/PATH for each home
# that does not exist. A home is built beside its place and renamed into it, so that it is never seen half made, and
# no path leads through a link, or through a folder in which a user could plant one.
_HOMES = r"""
export LC_ALL=C
umask 077
cd -P -- "$1" || exit 1
volume=$PWD mode=$2 draft=.slipway-draft-$(uname -n)-$$

enter() {
  cd -- "$volume" || exit 1
  while [ "${rest#*/}" != "$rest" ]; do
    part=./${rest%%/*} rest=${rest#*/}
    if [ ! -L "$part" ] && [ ! -e "$part" ]; then
      [ "$mode" = make ] || { state=missing; return 1; }
      mkdir -m 755 "$part" || { state=failed; return 1; }
    fi
    [ ! -L "$part" ] && [ -d "$part" ] && [ -O "$part" ] && expected=$PWD/${part#./} &&
      cd -P "$part" && [ "$PWD" = "$expected" ] || { state=unsafe; return 1; }
  done
}

build() {
  mkdir "$draft" && (
    expected=$PWD/$draft
    cd -P "./$draft" && [ "$PWD" = "$expected" ] && [ -O . ] &&
      { [ ! -d /etc/skel ] || cp -RP /etc/skel/. .; } && chown -hR "+${owner%:*}:+${owner#*:}" .
  ) && mv -Tn "$draft" "./$rest" && [ ! -e "$draft" ]
}

while IFS= read -r line; do
  owner=${line%%/*} path=${line#*/}
  rest=$path state=
  if [ -e "$volume/$path" ] || [ -L "$volume/$path" ]; then continue
  elif ! enter; then :
  elif [ "$mode" != make ]; then state=missing
  elif build; then state=made
  else
    rm -rf "$draft"
    [ -e "./$rest" ] || [ -L "./$rest" ] || state=failed
  fi
  [ -z "$state" ] || printf '%s/%s\n' "$state" "$path"
done
"""


class HomeState(StrEnum):
    MISSING = "missing"
    MADE = "made"
    UNSAFE = "unsafe"
    FAILED = "failed"


@dataclass(frozen=True)
class HomesReport:
    """The paths in each state. A home that was there already is in none."""

    paths: dict[HomeState, list[str]]
    complaint: str = ""


@dataclass(frozen=True)
class PodUsers:
    """Looks up users and makes homes in one pod."""

    shell: PodExec

    @property
    def pod(self) -> str:
        return self.shell.pod

    def users(self, names: Collection[str]) -> list[User]:
        return [user for user in parse_passwd(self._getent("passwd", names)) if user.name in names]

    def groups(self, names: Collection[str]) -> list[Group]:
        return list(parse_group(self._getent("group", names)))

    def directory(self, groups: Collection[str], names: Iterable[str] = ()) -> Directory:
        """These groups, their members and these further users, without the pod's own accounts.

        SSSD answers only by name, so no more than this can be asked for.
        """
        found = self.groups(groups)
        asked = {*names, *(name for group in found for name in group.members)}
        return replace(Directory.of(self.users(asked - self.own_names()), found), from_pod=True)

    def own_names(self) -> set[str]:
        """The image's accounts, which come before the directory's."""
        return {user.name for user in parse_passwd(self._run("getent -s files passwd").output)}

    def likely_names(self, home_volume: str | None) -> set[str]:
        """The users that the pod lists, and the names of the folders on the home volume."""
        names = {user.name for user in parse_passwd(self._run("getent passwd").output)}
        return names | self.folders(home_volume)

    def folders(self, home_volume: str | None) -> set[str]:
        listing = self._run('ls -1 -- "$1" || true', home_volume).output if home_volume else ""
        return set(listing.split("\n")) - {"", "lost+found"}

    def homes(self, volume: str, homes: Sequence[HomeDirectory], make: bool) -> HomesReport:
        stdin = "".join(f"{home.uid}:{home.gid}/{home.path}\n" for home in homes)
        done = self._run(_HOMES, volume, "make" if make else "look", stdin=stdin, items=len(homes))
        paths: dict[HomeState, list[str]] = {state: [] for state in HomeState}
        for state, _, path in (line.partition("/") for line in done.output.split("\n") if line):
            paths[HomeState(state)].append(path)
        return HomesReport(paths, done.errors.partition("\n")[0][:300])

    def _getent(self, database: str, names: Collection[str]) -> str:
        stdin = "".join(f"{name}\0" for name in sorted(names))
        return self._run(_GETENT, database, stdin=stdin, items=len(names)).output if names else ""

    def _run(self, script: str, *arguments: str, stdin: str = "", items: int = 0) -> Completed:
        timeout = _SECONDS + items * _SECONDS_EACH
        done = self.shell.exec("sh", "-c", script, "sh", *arguments, stdin=stdin, timeout=timeout)
        if done.code:
            reason = f"A command ended with status {done.code}: {last_words(done.errors)}."
            fix = "Check the pod's volumes, and that its image has getent, xargs and coreutils."
            raise Failure(blocker(Id.EXEC_FAILED, str(self.shell), reason, fix))
        return done


def parse_passwd(text: str) -> Iterator[User]:
    for fields in _rows(text, 7):
        uid, gid = unix_id(fields[2]), unix_id(fields[3])
        if uid is not None and gid is not None:
            yield User(fields[0], uid, gid, fields[-2], fields[-1])


def parse_group(text: str) -> Iterator[Group]:
    for name, _, gid, members, *_ in _rows(text, 4):
        yield Group(name, unix_id(gid), tuple(sorted(filter(None, members.split(",")))))


def _rows(text: str, width: int) -> Iterator[list[str]]:
    return (fields for line in dict.fromkeys(text.split("\n")) if len(fields := line.split(":")) >= width)
