"""Tries many SSH logins in one plan, and sets up the keys, users and servers that they need."""

import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from testlab import Host, Lab, wait_until

from .hcl import hcl
from .workspace import Workspace

ROOT = "became root"
"""The outcome of a login that worked."""


def try_logins(
    workspace: Workspace, settings: Mapping[str, Mapping[str, object]], **provider: object
) -> dict[str, str]:
    """Logs in to each host with its `ssh` settings, and returns ROOT or the error, by host.

    Importing a blank host examines it as root and changes nothing. Each host gets a provider of its
    own, or one login's connection would be reused for the next and prove nothing about it.
    """
    shared = "".join(f"  {name} = {hcl(value)}\n" for name, value in provider.items())
    workspace.write(
        "".join(
            f"""
provider "k3s" {{
  alias = "login{number}"
  ssh   = {hcl(ssh)}
{shared}}}
import {{
  provider = k3s.login{number}
  to       = k3s_server.login{number}
  id       = {hcl(host)}
}}
resource "k3s_server" "login{number}" {{
  provider = k3s.login{number}
  host     = {hcl(host)}
  cluster  = "login{number}"
  release  = "v1.34.3+k3s1"
}}"""
            for number, (host, ssh) in enumerate(settings.items())
        )
    )
    # More at once could exceed the host's MaxStartups, which separate providers cannot share.
    result = workspace.failing_plan("-parallelism=4")
    outcomes = {}
    for error in result.errors:
        host, _, summary = error.summary.partition(": ")
        outcomes[host] = ROOT if summary == "Nothing to import" else f"{summary}: {error.detail}"
    assert outcomes.keys() == settings.keys(), result
    return outcomes


def failures(outcomes: Mapping[str, str]) -> dict[str, str]:
    return {host: outcome for host, outcome in outcomes.items() if outcome != ROOT}


def write_ssh_file(workspace: Workspace, name: str, text: str) -> Path:
    """Writes a file under the workspace's `~/.ssh`."""
    return workspace.write(text, str(workspace.home / ".ssh" / name))


def alias_everything(workspace: Workspace, lab: Lab, host: Host, first: str = "") -> None:
    """Makes any name an alias of the host, so that each login can be named after its purpose."""
    rest = f"Host *\nHostName {host.address}\nUser ubuntu\nIdentityFile {lab.private_key}\n"
    write_ssh_file(workspace, "config", f"{first}\n{rest}")


def keygen(*arguments: str | Path) -> None:
    subprocess.run(["ssh-keygen", "-q", *arguments], check=True, capture_output=True)


def new_key(file: Path, *options: str, passphrase: str = "") -> Path:
    keygen("-f", file, "-N", passphrase, "-C", file.name, *(options or ("-t", "ed25519")))
    return file


def public(key: Path) -> str:
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


def add_user(
    host: Host,
    name: str,
    *,
    shell: str = "/bin/bash",
    password: str | None = None,
    sudo: str | None = "NOPASSWD:ALL",
    defaults: str | None = None,
) -> None:
    """Adds a user who accepts the lab's key. `sudo` and `defaults` go into sudoers."""
    rules = [f"{name} ALL=(ALL) {sudo}"] if sudo else []
    rules += [f"Defaults:{name} {defaults}"] if defaults else []
    host.run(f"""
        useradd --create-home --shell {shell} {name}
        cp -r ~root/.ssh ~{name}/
        chown -R {name}: ~{name}/.ssh
        printf '%s\\n' {shlex.join(rules)} >/etc/sudoers.d/{name}
        {f"echo {shlex.quote(f'{name}:{password}')} | chpasswd" if password else ""}
    """)


def start_sshd(host: Host, port: int, *options: str) -> None:
    """Starts a further sshd, whose options beat the host's own. It logs to the same journal."""
    settings = [f"-o{option}" for option in (*options, "PidFile none")]
    host.run(shlex.join(["/usr/sbin/sshd", "-p", str(port), *settings]))
    wait_until(lambda: host.run(f"ss -Hltn sport = {port}"), f"sshd on port {port}")


def logged(host: Host, text: str) -> int:
    """How many of the journal's lines hold the text."""
    return sum(
        text in line for line in host.run("journalctl --sync; journalctl -qo cat").split("\n")
    )
