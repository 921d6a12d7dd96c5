"""Hands out a worker's lab and fresh hosts in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testlab import Host, Lab, LabError
from testlab.paths import exclusive, state_root

PREFIX = "pytest-"


@contextmanager
def worker_lab() -> Iterator[Lab]:
    _remove_abandoned_labs()
    lab = Lab.up(f"{PREFIX}{os.getpid()}")
    try:
        yield lab
    finally:
        Lab.down(lab.name)


def _remove_abandoned_labs() -> None:
    """A test run that was killed leaves its hosts running."""
    with exclusive("abandoned"):
        for state in list(state_root().glob(f"{PREFIX}*")):
            owner = state.name.removeprefix(PREFIX)
            if owner.isdecimal() and not Path("/proc", owner).exists():
                Lab.down(state.name)


class HostFactory:
    """Boots bare hosts, and removes them when the fixture's scope ends."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._made: list[Host] = []

    def __call__(self, count: int, *, light: bool = False) -> list[Host]:
        hosts = self._lab.add_hosts(count, light=light)
        self._made += hosts
        return hosts

    def close(self) -> None:
        self._lab.remove_hosts(self._made)


def journal_tail(host: Host) -> str:
    try:
        return host.journal()
    except LabError as error:
        return f"no journal: {error}"
