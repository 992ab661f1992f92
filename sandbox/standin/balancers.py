"""Stands in for a cloud's load balancers: it hands out addresses, and kube-proxy answers on them."""

from ipaddress import ip_network

from sandbox.standin.api import SERVICE, Object
from sandbox.standin.kube import FrontEnd, Kube

_NETWORK = ip_network("10.253.0.0/22")


def reconcile(kube: Kube) -> None:
    services = kube.find(SERVICE)
    taken = {entry.get("ip") for service in services for entry in _ingress(service)}
    free = (address for address in map(str, _NETWORK.hosts()) if address not in taken)
    for service in services:
        if service["spec"]["type"] == "LoadBalancer" and not _ingress(service):
            with kube.syncing(service):
                kube.set_status(service, {"loadBalancer": {"ingress": [{"ip": next(free)}]}})


def _ingress(service: Object) -> list[Object]:
    return list(service["status"].get("loadBalancer", {}).get("ingress", []))


FRONT_END = FrontEnd("balancers", reconcile)
