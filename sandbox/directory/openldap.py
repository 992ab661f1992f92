"""OpenLDAP. It runs from the image's file tree, since installing Debian's package would start a server on the host."""

import base64
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sandbox.directory.keys import Keys
from sandbox.directory.people import GROUPS, Person, members
from sandbox.image import rootfs
from sandbox.process import run

SUFFIX = "dc=sandbox,dc=test"
ADMIN, READER = f"cn=admin,{SUFFIX}", f"cn=reader,{SUFFIX}"
ADMIN_PASSWORD, READER_PASSWORD, USER_PASSWORD = "sandbox-admin-password", "sandbox-reader-password", "sandbox-password"
BASES = {schema: f"ou={schema},{SUFFIX}" for schema in ("rfc2307", "rfc2307bis", "ad")}

Value = str | int | bytes
Entry = tuple[str, Mapping[str, Value | Sequence[Value]]]

_TEXT = "EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15"
_EXACT = "EQUALITY caseExactMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15"
_NUMBER = "EQUALITY integerMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.27"
_BYTES = "EQUALITY octetStringMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.40"
# The attributes of RFC 2307 and of Active Directory that a cluster reads. None is required, so that tests can make
# the faulty entries that real directories have. The OIDs are in OpenLDAP's arc for experiments.
_ATTRIBUTES = {
    **dict.fromkeys(("homeDirectory", "unixHomeDirectory", "loginShell", "memberUid"), _EXACT),
    **dict.fromkeys(("sAMAccountName", "objectCategory", "whenChanged"), _TEXT),
    **dict.fromkeys(("shadowExpire", "userAccountControl", "accountExpires", "groupType", "pwdLastSet"), _NUMBER),
    **dict.fromkeys(("sshPublicKey", "objectSid"), _BYTES),
}
_CLASSES = ("posixAccount", "shadowAccount", "ldapPublicKey", "posixGroup", "user", "computer", "group")
_GLOBAL_SECURITY_GROUP = -2147483646
_NEW_YEAR_2026 = 134116992000000000  # In units of 100 ns since 1601.
_ARC = "1.3.6.1.4.1.4203.666.99"

# As in Active Directory, a search that does not page stops at 1000 entries.
_CONF = """\
include "{tree}/etc/ldap/schema/core.schema"
include "{tree}/etc/ldap/schema/cosine.schema"
include "{tree}/etc/ldap/schema/inetorgperson.schema"
{schema}
moduleload "{tree}/usr/lib/ldap/back_mdb.so"
threads 4
{tls}
sizelimit size.soft=1000 size.hard=1000 size.prtotal=unlimited
database mdb
directory "{data}"
maxsize 1073741824
dbnosync
suffix "{suffix}"
rootdn "{admin}"
rootpw {password}
index objectClass,uid,uidNumber,gidNumber,cn,memberUid,member eq
{more}
access to attrs=userPassword by anonymous auth by * none
access to * by * read
"""


def command(
    folder: Path, keys: Keys | None, urls: Sequence[str], entries: Iterable[Entry], more: str = ""
) -> list[str]:
    """Prepare a server in `folder`, and return the command that runs it. `more` is for the database's section."""
    tree, data, conf = rootfs.build(), folder / "data", folder / "slapd.conf"
    data.mkdir(parents=True)
    tls = f'TLSCertificateFile "{keys.certificate}"\nTLSCertificateKeyFile "{keys.key}"' if keys else ""
    names = {"suffix": SUFFIX, "admin": ADMIN, "password": ADMIN_PASSWORD}
    conf.write_text(_CONF.format(tree=tree, schema="\n".join(_schema()), tls=tls, data=data, more=more, **names))
    loader = next(tree.glob("usr/lib/*-linux-gnu/ld-linux*"))
    slapd = [str(loader), "--library-path", str(loader.parent), str(tree / "usr/sbin/slapd")]
    # The host's SASL plugins are built for the host's libraries, and simple binds need none.
    slapd = ["env", f"SASL_PATH={data}", *slapd]
    top: list[Entry] = [
        (SUFFIX, {"objectClass": "domain", "dc": "sandbox"}),
        (READER, {"objectClass": "person", "cn": "reader", "sn": "reader", "userPassword": READER_PASSWORD}),
    ]
    run(*slapd, "-T", "add", "-q", "-f", conf, stdin="".join(map(ldif, (*top, *entries))))
    return [*slapd, "-d", "none", "-f", str(conf), "-h", " ".join(urls)]


def _schema() -> Iterator[str]:
    for number, (name, kind) in enumerate(_ATTRIBUTES.items()):
        yield f"attributetype ( {_ARC}.1.{number} NAME '{name}' {kind} )"
    allowed = " $ ".join((*_ATTRIBUTES, "uid", "uidNumber", "gidNumber", "member", "uniqueMember"))
    for number, name in enumerate(_CLASSES):
        yield f"objectclass ( {_ARC}.2.{number} NAME '{name}' AUXILIARY MAY ( {allowed} ) )"


def values(value: Value | Sequence[Value]) -> list[bytes]:
    items = [value] if isinstance(value, Value) else value
    return [item if isinstance(item, bytes) else str(item).encode() for item in items]


def ldif(entry: Entry) -> str:
    dn, attributes = entry
    pairs = ((name, item) for name, value in {"dn": dn, **attributes}.items() for item in values(value))
    return "".join(f"{name}:: {base64.b64encode(item).decode()}\n" for name, item in pairs) + "\n"


def unit(dn: str) -> Entry:
    return dn, {"objectClass": "organizationalUnit", "ou": dn.split(",")[0].removeprefix("ou=")}


def entries(people: Sequence[Person], ssh_key: str) -> Iterator[Entry]:
    """The same people three times, once below the base of each schema."""
    for schema, base in BASES.items():
        yield from map(unit, (base, f"ou=people,{base}", f"ou=groups,{base}"))
        yield from (user(schema, person, ssh_key) for person in people)
        yield from (group(schema, name, gid, members(people, name)) for name, gid in GROUPS.items())


def _user_dn(schema: str, name: str) -> str:
    return f"{'cn' if schema == 'ad' else 'uid'}={name},ou=people,{BASES[schema]}"


def _active_directory(name: str, number: int) -> dict[str, Value]:
    sid = b"\x01\x05\x00\x00\x00\x00\x00\x05" + struct.pack("<5I", 21, 1, 2, 3, number)
    return {"sAMAccountName": name, "objectSid": sid, "whenChanged": "20260101000000.0Z"}


def user(schema: str, person: Person, ssh_key: str) -> Entry:
    name = person.name
    common: dict[str, Value] = {"cn": name, "sn": name, "uidNumber": person.uid, "gidNumber": person.uid}
    common |= {"userPassword": USER_PASSWORD, "sshPublicKey": ssh_key, "loginShell": "/bin/bash"}
    if schema == "ad":
        common |= {**_active_directory(name, person.uid), "userAccountControl": 512 if person.active else 514}
        common |= {"uid": name, "pwdLastSet": _NEW_YEAR_2026}
        return _user_dn(schema, name), {"objectClass": ["person", "user"], "objectCategory": "person", **common}
    classes = ["inetOrgPerson", "posixAccount", "shadowAccount", "ldapPublicKey"]
    expiry = [] if person.active else [1]
    return _user_dn(schema, name), {"objectClass": classes, "uid": name, "shadowExpire": expiry, **common}


def group(schema: str, name: str, gid: int, names: Sequence[str]) -> Entry:
    listed = {"memberUid": names} if schema == "rfc2307" else {"member": [_user_dn(schema, each) for each in names]}
    windows = {**_active_directory(name, gid), "groupType": _GLOBAL_SECURITY_GROUP}
    kind, more = ("group", windows) if schema == "ad" else ("posixGroup", {})
    attributes = {"objectClass": ["organizationalRole", kind], "cn": name, "gidNumber": gid}
    return f"cn={name},ou=groups,{BASES[schema]}", {**attributes, **listed, **more}  # type: ignore[dict-item]
