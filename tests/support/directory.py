"""The sandbox's directories, as the end-to-end tests use them."""

from dataclasses import dataclass

from sandbox import directory
from sandbox.directory import openldap
from sandbox.directory.keys import Keys
from sandbox.image.archive import SLURM
from tests.support.sandbox import Sandbox


@dataclass(frozen=True)
class Directories:
    sandbox: Sandbox

    @property
    def keys(self):
        return Keys(self.sandbox.state.folder / directory.FOLDER)

    def ldap(self, schema="rfc2307", uri=f"ldaps://{directory.LDAP_HOST}", **settings):
        """A `slipway_identity` for OpenLDAP."""
        login = {"bind_dn": openldap.READER, "bind_password": openldap.READER_PASSWORD}
        ldap = {"uri": uri, "base": openldap.BASES[schema], "schema": schema, **login, **settings}
        return {"ldap": ldap, "ca": self.keys.ca.read_text()}

    def scim(self, token=directory.SCIM_TOKENS[0]):
        """A `slipway_identity` for the SCIM server."""
        return {"scim": {"url": f"http://{directory.SCIM_HOST}:{directory.SCIM_PORTS['http']}/v2", "token": token}}

    def put(self, name, *, uid=None, groups=None, active=None):
        """Add or change a person in both."""
        options = [
            *([] if uid is None else ["--uid", uid]),
            *([] if active is None else ["--active" if active else "--no-active"]),
            *([] if groups is None else ["--groups", *groups]),
        ]
        self.sandbox.run("python", "-m", "sandbox.directory", name, *options)

    def modify(self, dn, change):
        """Change one LDAP entry. `change` is LDIF, such as `delete: uid`."""
        admin = ("-x", "-H", f"ldap://{directory.LDAP_HOST}", "-D", openldap.ADMIN, "-w", openldap.ADMIN_PASSWORD)
        pod = ("kubectl", "run", "edit", "--rm", "--stdin", "--restart=Never", f"--image={SLURM}", "--command", "--")
        self.sandbox.run(*pod, "ldapmodify", *admin, stdin=f"dn: {dn}\nchangetype: modify\n{change}\n")

    def reader(self, name, password):
        """Add an LDAP reader or change its password, and return the settings that bind as it."""
        code = "import sys; from sandbox.directory.servers import set_reader; set_reader(*sys.argv[1:])"
        self.sandbox.run("python", "-c", code, name, password)
        return {"bind_dn": f"cn={name},{openldap.SUFFIX}", "bind_password": password}

    def ssh(self, user, host, command):
        """Log in with the key that every test user has. The answer is a CompletedProcess."""
        options = (
            *("BatchMode=yes", "IdentitiesOnly=yes", "IdentityAgent=none", "ConnectTimeout=60"),
            *("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"),
        )
        flags = ["-F", "/dev/null", "-i", self.keys.ssh_key, *(f"-o{each}" for each in options)]
        return self.sandbox.run("ssh", *flags, "-l", user, host, command, check=False, timeout=300)
