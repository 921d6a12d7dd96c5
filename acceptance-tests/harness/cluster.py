"""A cluster as a user would declare it: servers and agents under plain `for_each`."""

import json
import shlex
from collections.abc import Mapping, Sequence

from testlab import Host, Lab

from .command import Command
from .hcl import hcl
from .results import Json, Plan, Result
from .workspace import Workspace

CANARY = "configmap/written-beforehand"
ETCD_TLS = "/var/lib/rancher/k3s/server/tls/etcd"


def leftovers(host: Host) -> list[str]:
    """Every file and process of an install that is still on the host."""
    return host.run("""
        ls -d /etc/rancher /var/lib/rancher /var/lib/kubelet /run/k3s /usr/local/bin/k3s* \\
            /usr/local/bin/kubectl /etc/systemd/system/k3s* /run/systemd/system/k3s* \\
            /etc/systemd/system/*.wants/k3s* 2>/dev/null || true
        pgrep -l '^(etcd|kube|k3s|containerd)' || true
    """).splitlines()


def install_by_hand(host: Host, lab: Lab, *arguments: str, **variables: str) -> None:
    """Runs the installer as its own documentation says to, and waits for the service."""
    variables |= {"INSTALL_K3S_VERSION": lab.releases[0], "INSTALL_K3S_ARTIFACT_URL": lab.base_url}
    settings = [f"{name}={value}" for name, value in variables.items()]
    installer = shlex.join(["env", *settings, "sh", "-s", "-", *arguments])
    host.run(f"curl -sfL {lab.installer_url} | {installer}", timeout=300)


class Cluster:
    """Edit the attributes, then call a command: each one rewrites the configuration first.

    `servers` and `agents` map keys to hosts. `server` and `agent` hold further arguments for
    every instance, `only` for one key, and `extra` is more HCL. `Raw` values are expressions.
    """

    class Raw(str):
        __slots__ = ()

    def __init__(
        self,
        workspace: Workspace,
        lab: Lab,
        servers: Sequence[Host],
        agents: Sequence[Host] = (),
    ) -> None:
        workspace.use_lab(lab)
        self.workspace = workspace
        self.servers = dict(zip("abcde", servers, strict=False))
        self.agents = dict(zip("wxyz", agents, strict=False))
        self.name = "lab"
        self.release = lab.releases[0]
        self.server: dict[str, object] = {}
        self.agent: dict[str, object] = {}
        self.only: dict[str, dict[str, object]] = {}
        self.addresses: dict[str, str] = {}
        self.extra = ""

    @property
    def hosts(self) -> list[Host]:
        return [*self.servers.values(), *self.agents.values()]

    def write(self) -> None:
        def addresses(hosts: Mapping[str, Host]) -> str:
            entries = (
                f"{key} = {self._hcl(self.addresses.get(key, host.address))}"
                for key, host in hosts.items()
            )
            return f"{{ {', '.join(entries)} }}"

        self.workspace.write(
            f"""
locals {{
  servers = {addresses(self.servers)}
  agents  = {addresses(self.agents)}
  join    = values(k3s_server.this)[0].join
}}
resource "k3s_server" "this" {{
  for_each = local.servers
  host     = each.value
  cluster  = {hcl(self.name)}
  servers  = values(local.servers)
  release  = {hcl(self.release)}
{self._arguments(self.server, self.servers)}}}
resource "k3s_agent" "this" {{
  for_each = local.agents
  host     = each.value
  join     = local.join
{self._arguments(self.agent, self.agents)}}}
{self.extra}"""
        )

    def apply(self, *arguments: str) -> Result:
        self.write()
        return self.workspace.apply(*arguments)

    def start_apply(self, *arguments: str) -> Command:
        self.write()
        return self.workspace.start_apply(*arguments)

    def plan(self, *arguments: str) -> Plan:
        self.write()
        return self.workspace.plan(*arguments)

    def failing_apply(self, *arguments: str) -> Result:
        self.write()
        return self.workspace.failing_apply(*arguments)

    def failing_plan(self, *arguments: str) -> Result:
        self.write()
        return self.workspace.failing_plan(*arguments)

    def kubectl(self, *arguments: str, on: Host | None = None) -> str:
        host = on or next(iter(self.servers.values()))
        return host.run(shlex.join(["k3s", "kubectl", *arguments]))

    def nodes(self, on: Host | None = None) -> dict[str, Json]:
        listing = json.loads(self.kubectl("get", "nodes", "-o", "json", on=on))
        return {node["metadata"]["name"]: node for node in listing["items"]}

    def members(self) -> list[str]:
        """The node names of etcd's members, as etcd itself lists them."""
        listing = next(iter(self.servers.values())).run(
            f"/opt/lab/etcd/bin/etcdctl --cacert {ETCD_TLS}/server-ca.crt --cert "
            f"{ETCD_TLS}/client.crt --key {ETCD_TLS}/client.key member list -w json"
        )
        members = json.loads(listing)["members"]
        return sorted(member.get("name", "").rpartition("-")[0] for member in members)

    def starts(self) -> dict[str, str]:
        """By key, a value that changes whenever that node's service starts."""
        units = {**dict.fromkeys(self.servers, "k3s"), **dict.fromkeys(self.agents, "k3s-agent")}
        hosts = self.servers | self.agents
        show = "systemctl show --value -p InvocationID"
        return {key: hosts[key].run(f"{show} {unit}") for key, unit in units.items()}

    def plant(self) -> None:
        """Writes the object whose survival `assert_whole` checks."""
        self.kubectl("create", *CANARY.split("/"))

    def assert_whole(self) -> None:
        """Just the declared nodes, Ready at their release, in one cluster that has its data."""
        nodes = self.nodes()
        assert sorted(nodes) == sorted(host.hostname for host in self.hosts)
        for name, node in nodes.items():
            ready = next(c for c in node["status"]["conditions"] if c["type"] == "Ready")
            found = (ready["status"], node["status"]["nodeInfo"]["kubeletVersion"])
            assert found == ("True", self.release), f"{name} is {found}"
            assert not node["spec"].get("unschedulable"), f"{name} is cordoned"
        assert self.members() == sorted(host.hostname for host in self.servers.values())
        for server in self.servers.values():
            assert self.kubectl("get", CANARY, "-o", "name", on=server) == CANARY

    def _hcl(self, value: object) -> str:
        return value if isinstance(value, self.Raw) else hcl(value)

    def _arguments(self, shared: Mapping[str, object], hosts: Mapping[str, Host]) -> str:
        lines = []
        for name in {**shared, **{n: None for key in hosts for n in self.only.get(key, {})}}:
            value = self._hcl(shared.get(name))
            for key in hosts:
                if name in self.only.get(key, {}):
                    value = f'each.key == "{key}" ? {self._hcl(self.only[key][name])} : {value}'
            lines.append(f"  {name} = {value}\n")
        return "".join(lines)
