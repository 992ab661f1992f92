from .._cluster.delivery.argocd.status import tracked as tracked
