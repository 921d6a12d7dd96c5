"""Nodes as resources of their own, for tests in which every node is set up differently."""

from testlab import Host, Lab

from .hcl import hcl
from .results import Result


def server(name: str, host: Host, lab: Lab, **arguments: object) -> str:
    """The only server of a cluster called `name`."""
    own = {"host": host.address, "cluster": name, "release": lab.releases[0]}
    return f'resource "k3s_server" "{name}" {{\n{_lines(own | arguments)}}}\n'


def agent(name: str, host: Host, **arguments: object) -> str:
    """An agent of the server called `main`."""
    lines = _lines({"host": host.address} | arguments)
    return f'resource "k3s_agent" "{name}" {{\n  join = k3s_server.main.join\n{lines}}}\n'


def errors_by_name(result: Result) -> dict[str, str]:
    return {error.address.rpartition(".")[2]: str(error) for error in result.errors}


def script(host: Host, name: str, body: str) -> None:
    """Puts a scripted program ahead of any real one of that name."""
    host.write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{body}\n", 0o755)


def _lines(arguments: dict[str, object]) -> str:
    return "".join(f"  {name} = {hcl(value)}\n" for name, value in arguments.items())
