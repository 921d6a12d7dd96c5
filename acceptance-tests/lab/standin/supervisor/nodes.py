"""Reads and changes Node objects."""

import time

from . import product
from .web import Client, Json

PATH = "/api/v1/nodes"


def listed(api: Client) -> list[Json]:
    return list(api.get(PATH)["items"])


def path_of(node: Json) -> str:
    return f"{PATH}/{node['metadata']['name']}"


def annotation(node: Json, key: str) -> str:
    return str(node["metadata"].get("annotations", {}).get(key, ""))


def condition(node: Json, kind: str) -> Json:
    return next((c for c in node["status"].get("conditions", []) if c["type"] == kind), {})


def set_condition(api: Client, node: Json, kind: str, holds: bool, reason: str, text: str) -> None:
    present = condition(node, kind)
    if (present.get("status"), present.get("reason")) == (str(holds), reason):
        return
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    wanted = {"type": kind, "status": str(holds), "reason": reason, "message": text}
    wanted |= {"lastHeartbeatTime": now, "lastTransitionTime": now}
    patch = {"status": {"conditions": [wanted]}}
    api.patch(f"{path_of(node)}/status", patch, "strategic-merge-patch+json")


def advertised(nodes: list[Json]) -> list[str]:
    """The `host:port` of each server that is not known to be down."""
    return sorted(
        address
        for node in nodes
        if (address := annotation(node, product.ADVERTISED_ANNOTATION))
        and condition(node, "Ready").get("status") != "Unknown"
    )
