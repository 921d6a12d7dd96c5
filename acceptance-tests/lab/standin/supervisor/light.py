"""Plays the kubelet on a light host: a Node and its lease, but no containers."""

import platform
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from . import kubelet, network, nodes, product
from .config import Config
from .identity import Identity
from .runtime import Fatal, options, repeat, retry
from .web import Client, Json

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
RESTRICTED = re.compile(r"(.*\.)?(kubernetes|k8s)\.io/.*")
ALLOWED = re.compile(
    r"(.*\.)?(node|kubelet)\.kubernetes\.io/.*"
    r"|kubernetes\.io/(hostname|os|arch)"
    r"|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region)"
    r"|beta\.kubernetes\.io/(os|arch|instance-type)"
)
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), "arm")


def start(config: Config, node: Identity, cluster: dict[str, str], api: Client) -> None:
    _check_arguments(config)
    retry("Registering the node", lambda: _register(config, node, api))
    cni = network.cni_folder(config.layout, cluster)
    repeat("Renewing the node's lease", lambda: _renew(node, api), kubelet.LEASE_SECONDS / 4)
    repeat("Reporting the node's status", lambda: _report(node, cni, api), 1)
    repeat("Finishing deleted pods", lambda: _finish_pods(node, api), 2)


def _check_arguments(config: Config) -> None:
    labels = kubelet.labels(config)
    if bad := [key for key in labels if RESTRICTED.fullmatch(key) and not ALLOWED.fullmatch(key)]:
        reason = "unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels"
        raise Fatal(f"kubelet exited: failed to validate kubelet flags: {reason}: {bad}")
    if extra := config.each("kubelet-arg"):
        # The real kubelet parses its flags before it prints its version.
        command = [str(kubelet.PROGRAM), *options({}, extra), "--version"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Fatal(f"kubelet exited: {done.stderr.strip()[:500]}")


def _taint(text: str) -> dict[str, str]:
    pair, _, effect = text.partition(":")
    if effect not in ("NoSchedule", "PreferNoSchedule", "NoExecute"):
        raise Fatal(f"kubelet exited: invalid taint spec: {text}")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def _register(config: Config, node: Identity, api: Client) -> None:
    """Happens once in a run, so a deleted Node stays away until the next start."""
    path = f"{nodes.PATH}/{node.name}"
    taints = [_taint(text) for text in config.split("node-taint")]
    extra = dict(item.lstrip("-").partition("=")[::2] for item in config.each("kubelet-arg"))
    capacity = {"cpu": "2", "memory": "4Gi", "pods": extra.get("max-pods", "110")}
    status = {
        "addresses": kubelet.addresses(node),
        "capacity": capacity,
        "allocatable": capacity,
        "nodeInfo": {
            "kubeletVersion": product.TAG,
            "architecture": ARCHITECTURE,
            "operatingSystem": "linux",
            "bootID": Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
            "machineID": Path("/etc/machine-id").read_text().strip(),
        },
    }
    if api.find(path):
        api.patch(f"{path}/status", {"status": status})
        return
    known = {"hostname": node.name, "os": "linux", "arch": ARCHITECTURE}
    labels = {f"kubernetes.io/{key}": value for key, value in known.items()}
    metadata = {"name": node.name, "labels": labels | kubelet.labels(config)}
    api.post(nodes.PATH, {"metadata": metadata, "spec": {"taints": taints}, "status": status})


def _renew(node: Identity, api: Client) -> None:
    own = api.get(f"{nodes.PATH}/{node.name}")
    owner = {"apiVersion": "v1", "kind": "Node", "name": node.name, "uid": own["metadata"]["uid"]}
    lease: Json = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": node.name, "ownerReferences": [owner]},
        "spec": {
            "holderIdentity": node.name,
            "leaseDurationSeconds": kubelet.LEASE_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        },
    }
    api.apply(f"{LEASES}/{node.name}", lease)


def _report(node: Identity, cni: Path, api: Client) -> None:
    own = api.get(f"{nodes.PATH}/{node.name}")
    if any(cni.glob("*.conf*")):
        nodes.set_condition(api, own, "Ready", True, "KubeletReady", "kubelet is ready")
    else:
        text = "container runtime network not ready: cni plugin not initialized"
        nodes.set_condition(api, own, "Ready", False, "KubeletNotReady", text)


def _finish_pods(node: Identity, api: Client) -> None:
    for pod in api.get(f"/api/v1/pods?fieldSelector=spec.nodeName={node.name}")["items"]:
        metadata = pod["metadata"]
        if "deletionTimestamp" in metadata:
            path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
            api.delete(f"{path}?gracePeriodSeconds=0")
