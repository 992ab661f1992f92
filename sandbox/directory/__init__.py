"""The sandbox's directories: OpenLDAP and a SCIM server, with the same test users."""

LDAP_HOST, SCIM_HOST = "ldap.sandbox.test", "scim.sandbox.test"
# The certificate also has this name, for a Service that only the pods of its namespace can resolve.
SERVICE_NAME = "directory"
SCIM_PORTS = {"http": 8080, "https": 8443}
SCIM_TOKENS = ("sandbox-scim-token", "sandbox-second-token")
FOLDER = "directory"
