"""The Secrets that tie each node name to the host that first used it."""

import base64
import hashlib
from datetime import UTC, datetime, timedelta

from . import product
from .web import Client, Json

SECRETS = "/api/v1/namespaces/kube-system/secrets"
SECRET_TYPE = f"{product.NAME}.cattle.io/node-password"
ORPHAN_AGE = timedelta(minutes=10)


def verify(api: Client, node: str, password: str) -> bool:
    name = node + product.PASSWORD_SECRET_SUFFIX
    digest = hashlib.sha256(f"{node}:{password}".encode()).hexdigest()
    data = {"hash": base64.b64encode(digest.encode()).decode()}
    fresh = {"metadata": {"name": name}, "type": SECRET_TYPE, "immutable": True, "data": data}
    secret = api.find(f"{SECRETS}/{name}") or api.post(SECRETS, fresh)
    return bool(secret.get("data") == data)


def report_mismatch(api: Client, node: str) -> None:
    event = {
        "metadata": {"generateName": f"{node}."},
        "involvedObject": {"kind": "Node", "name": node},
        "type": "Warning",
        "reason": "NodePasswordValidationFailed",
        "message": "Deferred node password secret validation failed: hash does not match",
    }
    api.post("/api/v1/namespaces/default/events", event)


def tidy(api: Client, nodes: list[Json]) -> None:
    """Deletes the Secret of a deleted Node. An owner reference records that the Node existed."""
    uids = {node["metadata"]["name"]: node["metadata"]["uid"] for node in nodes}
    for secret in api.get(f"{SECRETS}?fieldSelector=type={SECRET_TYPE}")["items"]:
        metadata = secret["metadata"]
        path = f"{SECRETS}/{metadata['name']}"
        node = metadata["name"].removesuffix(product.PASSWORD_SECRET_SUFFIX)
        owned = "ownerReferences" in metadata
        age = datetime.now(UTC) - datetime.fromisoformat(metadata["creationTimestamp"])
        if node in uids and not owned:
            owner = {"apiVersion": "v1", "kind": "Node", "name": node, "uid": uids[node]}
            api.patch(path, {"metadata": {"ownerReferences": [owner]}})
        elif node not in uids and (owned or age > ORPHAN_AGE):
            api.delete(path)
