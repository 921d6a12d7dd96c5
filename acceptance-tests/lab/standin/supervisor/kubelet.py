"""Starts the real kubelet."""

import json

from . import product
from .config import Config
from .identity import Identity
from .runtime import options, spawn, write

PROGRAM = product.KUBERNETES_BIN / "kubelet"
# Renewed every quarter of this, well inside the controller manager's grace period.
LEASE_SECONDS = 16


def labels(config: Config) -> dict[str, str]:
    return {key: value for key, _, value in (x.partition("=") for x in config.split("node-label"))}


def addresses(node: Identity) -> list[dict[str, str]]:
    kinds = {"InternalIP": node.ips, "ExternalIP": node.external_ips, "Hostname": [node.name]}
    return [{"type": kind, "address": one} for kind, found in kinds.items() for one in found]


def start(config: Config, node: Identity, cluster: dict[str, str]) -> None:
    folder = config.layout.agent
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{product.CONTAINERD_SOCKET}",
        "authentication": {"x509": {"clientCAFile": str(folder / "client-ca.crt")}},
        "tlsCertFile": str(folder / "serving-kubelet.crt"),
        "tlsPrivateKeyFile": str(folder / "serving-kubelet.key"),
        "clusterDNS": cluster["cluster-dns"].split(","),
        "clusterDomain": cluster["cluster-domain"],
        "cgroupDriver": "cgroupfs",
        "failSwapOn": False,
        "nodeLeaseDurationSeconds": LEASE_SECONDS,
        "nodeStatusUpdateFrequency": "4s",
        # The disk is the whole machine's, and the images cannot be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }
    write(folder / "etc/kubelet.json", json.dumps(settings))
    arguments = {
        "version": product.TAG,
        "config": folder / "etc/kubelet.json",
        "kubeconfig": folder / "kubelet.kubeconfig",
        "hostname-override": node.name,
        "node-ip": ",".join(node.ips),
        "node-labels": ",".join(config.split("node-label")),
    }
    if taints := config.split("node-taint"):
        arguments["register-with-taints"] = ",".join(taints)
    if node.external_ips:
        arguments["cloud-provider"] = "external"
    spawn([PROGRAM, *options(arguments, config.each("kubelet-arg"))], config.layout.logs)
