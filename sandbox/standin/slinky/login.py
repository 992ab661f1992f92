"""LoginSet."""

from sandbox.standin import builder, objects
from sandbox.standin.api import DEPLOYMENT, SECRET
from sandbox.standin.slinky import conf
from sandbox.standin.slinky.resource import Resource


def login_set(resource: Resource) -> None:
    kube, controller = resource.kube, resource.controller
    host_keys, config = f"{resource.name}-ssh-host-keys", f"{resource.name}-ssh-config"
    if not kube.get(SECRET, resource.namespace, host_keys):
        kube.create(objects.secret(resource.meta(host_keys), objects.ssh_host_keys(), immutable=True), resource.item)
    sshd = conf.sshd_config(resource.field("extraSshdConfig", ""))
    files = {"sshd_config": sshd, "authorized_keys": resource.field("rootSshAuthorizedKeys", "")}
    resource.apply(objects.config_map(resource.meta(config), files))
    resource.expose(builder.SSH_PORT)

    sources = (
        controller.secret_file("slurmKeyRef", "slurm.key"),
        resource.secret_file("sssdConfRef", "sssd.conf"),
        objects.from_secret(host_keys),
        objects.from_config_map(config),
    )
    # Root's keys are in no hash, so a revoked key works until the pod restarts.
    hashes = {"sshd-conf": objects.digest(sshd), "sssd-conf": resource.secret_digest("sssdConfRef")}
    template = builder.login(resource.pod(sources, hashes, "initconf"), controller=controller.host)
    template["spec"].setdefault("dnsConfig", {"searches": [controller.workers_domain]})
    spec = {"replicas": resource.field("replicas", 1), "strategy": resource.field("strategy", {})}
    live = resource.apply(objects.workload(DEPLOYMENT, resource.meta(), resource.selector, template, **spec))
    kube.set_status(resource.item, {"replicas": live["status"].get("replicas"), "selector": resource.selector_text})
