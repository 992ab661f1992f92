"""The settings that take effect on SUNK, by version and configuration."""

from ..._config.description.cluster import Description
from ..base import job_completion, mariadb
from ..base.interface import keys_of
from . import database, identity, login, names


def supported_settings(description: Description) -> list[str]:
    always = keys_of(
        charts="repository cluster username password password_secret ca_file plain_http",
        images="registry slurm_version ubuntu_version cuda_version pull_secrets controller worker operator",
        operator="manage",
        keys="jwt jwt_secret",
        nodes="name count cpu memory gpus gpu_type gpu_resource instance_type definitions features image"
        " node_selector affinity tolerations ssh pyxis conf",
        control_plane="node_selector tolerations controller protocol_version",
        scripts="prolog epilog",
        upgrade="max_unavailable",
        rest="enabled",
        scheduler="enabled",
    )
    whole = ["outside_coreweave", "delivery", "partitions", "storage", "slurm_conf", "cgroup_conf", "s6"]
    whole += [] if description.delivered_by_helm else ["argocd"]
    parts = (_services, _operator, _database, _identity, _login)
    return [*whole, *always, *(key for part in parts for key in part(description))]


def _services(description: Description) -> list[str]:
    found = [*job_completion.SETTINGS] if names.is_8(description) else ["images.pull_policy"]
    if description.version >= (6, 6):
        found += keys_of(monitoring="node_dashboard job_dashboard")
    if description.scheduler.enabled:
        found += ["scheduler"]
    if description.rest.enabled:
        found += keys_of(rest="replicas resources service_type" if names.is_8(description) else "replicas resources")
        found += ["images.rest"]
    return found


def _operator(description: Description) -> list[str]:
    operator, version = description.operator, description.operator_version
    if not operator.manage:
        return []
    found = keys_of(operator="version namespace replicas resources node_selector tolerations overrides moco")
    found += ["charts.operator"]
    if version >= (6, 2):
        found += ["operator.device_plugin.enabled"]
    if version >= (6, 6) and operator.device_plugin.enabled:
        found += ["operator.device_plugin.health_checks"]
    if (6, 6) <= version < (8, 0):  # From then on the operator makes VMPodScrapes wherever it can.
        found += ["monitoring.scrape"]
    return found


def _database(description: Description) -> list[str]:
    backend = database.backend(description)
    server = keys_of(database="size storage_class resources")
    managed = [*server, *keys_of(database="name replicas", images="database")]
    own = {
        "moco": managed,
        "cwdb": managed,
        "bitnami": [*server, *(["monitoring.mysql_exporter"] if description.version >= (6, 6) else [])],
        "mariadb": [*mariadb.SETTINGS, "images.database"],
        "external": keys_of(database="host port name user password password_secret ca ca_secret", images="database"),
        "slurmdbd": keys_of(database="host port user"),
    }
    slurmdbd = keys_of(database="conf", control_plane="accounting", images="accounting")
    return ["database.backend", *own.get(backend, ()), *(slurmdbd if backend not in ("none", "slurmdbd") else ())]


def _identity(description: Description) -> list[str]:
    provider = identity.provider(description)
    ldap = "uri base user_base group_base bind_dn bind_password bind_password_secret start_tls schema"
    found = [f"identity.ldap.{name}" for name in (*ldap.split(), "user_name_attribute")]
    found += ["identity.scim"] if description.version >= (6, 6) else []
    if provider:
        found += keys_of(identity="provider sudo_groups default_shell home create_homes")
    if provider == "sssd":
        found += keys_of(identity="ldap.ssh_key_attribute ca ca_secret refresh")
    elif provider:
        # `rules` refuses the CA with advice of its own.
        found += keys_of(identity="groups provision_users ca ca_secret")
        found += ["identity.provision_account"] if description.identity.provision_users else []
        found += keys_of(identity="refresh", images="nsscache") if names.is_8(description) else []
    return found


def _login(description: Description) -> list[str]:
    found = keys_of(login="enabled groups.name")
    if not description.login.enabled:
        return found
    found += keys_of(login="resources image volumes service sshd_config host_keys node_selector tolerations")
    found += keys_of(login="groups.user_pods groups.group_pods", images="login")
    found += ["login.groups.members"] if login.user_groups(description) else []
    if names.is_8(description):
        return [*found, *keys_of(login="user_pods group_pods")]
    return [*found, *keys_of(login="replicas user_pods.resources group_pods.resources")]
