"""Controller, Accounting and RestApi. As in the original, none of them gets a status."""

from sandbox.standin import builder, objects
from sandbox.standin.api import DEPLOYMENT, STATEFUL_SET, Object
from sandbox.standin.slinky import conf
from sandbox.standin.slinky.resource import Resource


def controller(resource: Resource) -> None:
    files = conf.controller_files(resource)
    config = f"{resource.name}-config"
    resource.apply(objects.config_map(resource.meta(config), files))
    resource.expose(builder.SLURMCTLD_PORT, publishNotReadyAddresses=True)

    in_place = not resource.since_1_2 or resource.field("inplaceReconfigure", False)
    extra = [each["name"] for field in ("configFileRefs", *conf.SCRIPT_FIELDS) for each in resource.field(field, [])]
    sources = [*map(objects.from_config_map, [config, *extra]), *_keys(resource)]
    # The hash leaves out the extra files, so editing those restarts nothing.
    hashes = {} if in_place else {"slurm-config": objects.digest(files)}
    pod = resource.pod(sources, hashes, "logfile", *(["reconfigure"] if in_place else []))
    template = builder.slurmctld(pod, reconfigure=in_place)
    template["spec"]["containers"][0]["volumeMounts"].append({"name": "statesave", "mountPath": conf.STATE_FOLDER})

    claims = []
    if not resource.field("persistence.enabled", True):
        template["spec"]["volumes"].append({"name": "statesave", "emptyDir": {}})
    elif existing := resource.field("persistence.existingClaim"):
        template["spec"]["volumes"].append({"name": "statesave", "persistentVolumeClaim": {"claimName": existing}})
    else:
        claims = _state_claims(resource)
    _stateful_set(resource, template, claims)


def _state_claims(resource: Resource) -> list[Object]:
    """A later change of size or class is accepted, and has no effect."""
    live = resource.kube.get(STATEFUL_SET, resource.namespace, resource.workload)
    if live:
        return list(live["spec"].get("volumeClaimTemplates", []))
    given = resource.field("persistence", {})
    spec = {key: given[key] for key in ("accessModes", "resources", "storageClassName") if key in given}
    return [{"metadata": {"name": "statesave"}, "spec": spec}]


def accounting(resource: Resource) -> None:
    text = conf.slurmdbd_conf(resource)
    resource.apply(objects.secret(resource.meta(), {"slurmdbd.conf": text.encode()}))
    resource.expose(builder.SLURMDBD_PORT)
    pod = resource.pod(
        [objects.from_secret(resource.workload), *_keys(resource)], {"slurmdbd-conf": objects.digest(text)}
    )
    _stateful_set(resource, builder.slurmdbd(pod), [])


def rest_api(resource: Resource) -> None:
    resource.expose(builder.SLURMRESTD_PORT)
    template = builder.slurmrestd(resource.pod([objects.from_config_map(f"{resource.controller.name}-config")], {}))
    replicas = resource.field("replicas", 1)
    resource.apply(objects.workload(DEPLOYMENT, resource.meta(), resource.selector, template, replicas=replicas))


def _keys(resource: Resource) -> list[Object]:
    return [resource.secret_file("slurmKeyRef", "slurm.key"), resource.secret_file("jwtKeyRef", "jwt.key")]


def _stateful_set(resource: Resource, template: Object, claims: list[Object]) -> None:
    spec = {"replicas": 1, "serviceName": resource.workload, "podManagementPolicy": "Parallel"}
    resource.apply(
        objects.workload(
            STATEFUL_SET, resource.meta(), resource.selector, template, volumeClaimTemplates=claims, **spec
        )
    )
