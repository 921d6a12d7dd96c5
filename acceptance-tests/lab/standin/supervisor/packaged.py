"""The manifests that ship with the product. With no images to run, add-ons are only markers."""

from . import product
from .web import Json

RBAC = "rbac.authorization.k8s.io"
ADDON_GROUP = "k3s.cattle.io"


def _object(version: str, kind: str, name: str, namespace: str = "", **rest: Json) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


def _definition(group: str, kind: str) -> Json:
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    name = f"{plural}.{group}"
    return _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


# What must exist before a node can join or a manifest can be tracked.
FOUNDATION = [
    _definition(ADDON_GROUP, "Addon"),
    _definition("helm.cattle.io", "HelmChart"),
    _definition("helm.cattle.io", "HelmChartConfig"),
    _object(
        f"{RBAC}/v1",
        "ClusterRole",
        product.CONTROLLER_USER,
        rules=[
            {
                "apiGroups": [""],
                "resources": ["nodes", "nodes/status"],
                "verbs": ["get", "list", "watch", "patch"],
            }
        ],
    ),
    _object(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        product.CONTROLLER_USER,
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": product.CONTROLLER_USER},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": product.CONTROLLER_USER}],
    ),
]

MANIFESTS = {
    "runtimes": _object("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"),
    "coredns": _object("v1", "ConfigMap", "coredns", "kube-system"),
    "metrics-server": _object("v1", "ServiceAccount", "metrics-server", "kube-system"),
    "traefik": _object(
        "helm.cattle.io/v1", "HelmChart", "traefik", "kube-system", spec={"chart": "traefik"}
    ),
    "local-storage": _object(
        "storage.k8s.io/v1", "StorageClass", "local-path", provisioner="rancher.io/local-path"
    ),
}
