"""Polling with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from .docker import LabError

T = TypeVar("T")


def wait_until(
    probe: Callable[[], T | None], what: str, *, timeout: float = 120.0, interval: float = 0.2
) -> T:
    """Returns the probe's first truthy answer. `what` completes "waited for ..."."""
    deadline = time.monotonic() + timeout
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout:.0f} s in vain for {what}")
        time.sleep(interval)
    return answer
