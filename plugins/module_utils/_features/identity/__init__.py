"""Users and groups from LDAP or SCIM, and their home directories."""
