"""Finding the way to a host: the SSH config, proxies, IPv6 and bastions."""

import socket
import subprocess

import pytest

from harness import Cluster, hcl, leftovers, terraform_only, wait_until
from harness.ssh import ROOT, add_user, failures, logged, start_sshd, try_logins, write_ssh_file

OTHER_PORT, NO_FORWARDING_PORT, NARROW_PORT, CLOSED_PORT = range(2201, 2205)


@pytest.fixture(scope="module")
def gates(new_module_hosts):
    hosts = new_module_hosts(2, light=True)
    for host in hosts:
        add_user(host, "jump", shell="/usr/sbin/nologin", sudo=None)
        start_sshd(host, NARROW_PORT, "MaxSessions 0", "MaxStartups 1")
    add_user(hosts[0], "deploy")
    start_sshd(hosts[0], OTHER_PORT)
    start_sshd(hosts[0], NO_FORWARDING_PORT, "AllowTcpForwarding no")
    return hosts


def test_the_config_is_read_as_ssh_reads_it(workspace, lab, gates):
    machine = gates[0]
    # Absolute paths, because `ssh` takes `~` from the password file and not from HOME.
    write_ssh_file(workspace, "conf.d/1", f"Host included\nUser root\nPort {OTHER_PORT}\n")
    config = write_ssh_file(
        workspace,
        "config",
        f"""
        Include {workspace.home}/.ssh/conf.d/*
        IgnoreUnknown UseKeychain
        UseKeychain yes
        Host web-? !web-2
          uSeR = "deploy"
        Host web-*
          Port={OTHER_PORT}
        Match originalhost matched
          User deploy
        Host *
          HostName {machine.address}
          User ubuntu
          IdentityFile "{lab.private_key}"
          ControlMaster auto
          ForwardAgent yes
          Compression yes
          SendEnv LANG LC_*
        """,
    )
    machine.write(
        "/etc/ssh/sshrc", 'echo "$USER ${SSH_CONNECTION##* }" >>/run/lock/seen-by-"$USER"\n'
    )
    seen = set()
    for alias in ("included", "web-1", "web-2", "matched", "plain"):
        lines = workspace.execute("ssh", "-G", "-F", config, alias).stdout.splitlines()
        wanted = dict(line.partition(" ")[::2] for line in lines)
        machine.run("rm -f /run/lock/seen-by-*")
        assert try_logins(workspace, {alias: {}}) == {alias: ROOT}
        login = machine.run("sort -u /run/lock/seen-by-*")
        assert login == f"{wanted['user']} {wanted['port']}", alias
        seen.add(login)
    assert len(seen) == 5


def test_jumps_and_proxy_commands(workspace, lab, gates):
    outer, inner = (gate.address for gate in gates)
    write_ssh_file(
        workspace,
        "config",
        f"""
        Host outer
          HostName {outer}
          User jump
        Host inner
          HostName {inner}
          User jump
          ProxyJump outer
        Host listed
          ProxyJump outer,jump@{inner}:22
        Host nested
          ProxyJump inner
        Host command
          ProxyCommand ssh -F {lab.ssh_config} -W %h:%p jump@{inner}
        Host broken-command
          ProxyCommand sh -c 'echo no tunnel to %n >&2'
        Host listed nested command broken-command setting no-forwarding dead-end bad-user
          HostName {inner}
        Host *
          User ubuntu
          IdentityFile {lab.private_key}
        """,
    )
    before = [logged(gate, "Accepted publickey for jump") for gate in gates]
    outcomes = try_logins(
        workspace,
        {
            **{name: {} for name in ("listed", "nested", "command", "broken-command")},
            "setting": {"bastion": f"jump@{outer}:{OTHER_PORT}"},
            "no-forwarding": {"bastion": f"jump@{outer}:{NO_FORWARDING_PORT}"},
            "dead-end": {"bastion": "outer", "port": CLOSED_PORT},
            "bad-user": {"bastion": "nobody@outer"},
        },
    )
    assert failures(outcomes).keys() == {"broken-command", "no-forwarding", "dead-end", "bad-user"}
    assert "no tunnel to broken-command" in outcomes["broken-command"]
    assert "AllowTcpForwarding" in outcomes["no-forwarding"]
    assert f"the bastion {outer} cannot reach it" in outcomes["dead-end"]
    assert "(the bastion for bad-user" in outcomes["bad-user"]
    after = [logged(gate, "Accepted publickey for jump") for gate in gates]
    assert after == [before[0] + 5, before[1] + 3]


def test_an_ipv6_address(workspace, lab, gates):
    # The lab's network has only IPv4, so a forwarded port gives the host an IPv6 address.
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as free:
        port = free.getsockname()[1]
    machine = gates[0]
    forward = ["-NL", f"[::1]:{port}:127.0.0.1:22", "-oExitOnForwardFailure=yes"]
    relay = subprocess.Popen(["ssh", "-F", lab.ssh_config, *forward, machine.address])

    def listening():
        with socket.socket(socket.AF_INET6) as probe:
            return probe.connect_ex(("::1", port)) == 0

    try:
        wait_until(listening, "the forwarded port")
        write_ssh_file(workspace, "known_hosts", f"[::1]:{port} {machine.host_key()}\n")
        write_ssh_file(workspace, "config", f"Host six\nHostName ::1\nPort {port}\nUser root\n")
        key = {"private_key_file": lab.private_key}
        logins = {f"ubuntu@[::1]:{port}": key, "six": key}
        assert failures(try_logins(workspace, logins, host_key_policy="strict")) == {}
    finally:
        relay.terminate()
        relay.wait()


@terraform_only
def test_a_crowd_shares_one_connection_within_the_limits(workspace, lab, gates):
    """More resources than either host would take connections or sessions at once."""
    gate, machine = gates
    start_sshd(machine, OTHER_PORT, "MaxSessions 1", "MaxStartups 1")
    ssh = {"bastion": f"jump@{gate.address}:{NARROW_PORT}", "port": OTHER_PORT}
    workspace.use_lab(lab, ssh=ssh)
    workspace.write(f"""
        import {{
          for_each = range(12)
          to       = k3s_server.this[each.key]
          id       = {hcl(machine.address)}
        }}
        resource "k3s_server" "this" {{
          count   = 12
          host    = "unused-${{count.index}}.invalid"
          cluster = "lab-${{count.index}}"
          release = {hcl(lab.releases[0])}
        }}
    """)
    logins, commands = [host.ssh_logins() for host in gates], machine.ssh_commands()
    errors = workspace.failing_plan("-parallelism=12").errors
    assert {error.summary for error in errors} == {f"{machine.address}: Nothing to import"}
    assert machine.ssh_commands() >= commands + 12
    assert [host.ssh_logins() for host in gates] == [count + 1 for count in logins]


@terraform_only
def test_a_cluster_lives_behind_two_bastions(workspace, lab, gates, new_hosts):
    server, agent = nodes = new_hosts(2, light=True)
    for node in nodes:
        node.run(f"""
            iptables -A INPUT -p tcp --syn -s {lab.gateway} -j DROP
            iptables -A INPUT -p tcp --dport 22 ! -s {gates[1].address} -j DROP
        """)
    cluster = Cluster(workspace, lab, [server], [agent])
    route = ",".join(f"jump@{gate.address}:{NARROW_PORT}" for gate in gates)
    workspace.use_lab(lab, ssh={"bastion": route})

    def apply(*arguments):
        # Planning and applying each start a provider, so only a saved plan is one run.
        cluster.write()
        planned = workspace.run("plan", "-json", "-out=saved", *arguments)
        assert planned.returncode == 0, planned
        before = [gate.ssh_logins() for gate in gates]
        applied = workspace.start_apply("saved").wait()
        assert applied.returncode == 0 and not applied.warnings, applied
        assert [gate.ssh_logins() for gate in gates] == [count + 1 for count in before]

    apply()
    cluster.plant()
    started = cluster.starts()
    cluster.server = {"labels": {"via": "bastion"}}
    cluster.agent = {"registries": "mirrors: {}"}
    apply()
    assert cluster.plan().empty
    cluster.assert_whole()
    assert cluster.nodes()[server.hostname]["metadata"]["labels"]["via"] == "bastion"
    assert cluster.starts()["w"] != started["w"]
    with pytest.raises(TimeoutError):
        socket.create_connection((server.address, 6443), timeout=1)

    apply("-destroy")
    assert [leftovers(node) for node in nodes] == [[], []]
