"""A connection that idles, and then breaks, in the middle of an install."""

from harness import Cluster, terraform_only, wait_until
from harness.ssh import logged, start_sshd

KEEPALIVE = "rtype keepalive@openssh.com"


@terraform_only
def test_an_install_keeps_its_connection_alive_and_outlives_it(workspace, lab, light_host):
    host = light_host
    start_sshd(host, 2222, "LogLevel DEBUG1")
    cluster = Cluster(workspace, lab, [host])
    workspace.use_lab(lab, ssh={"user": "root", "port": 2222})
    slow = "echo began >>/root/steps; until [ -e /root/go ]; do sleep 0.2; done"
    cluster.server = {"node_prep": {"runcmd": [slow, "echo ended >>/root/steps"]}}

    command = cluster.start_apply()
    wait_until(lambda: host.exists("/root/steps") or not command.running, "node_prep")
    assert command.running, command.wait()
    keepalives = logged(host, KEEPALIVE)
    host.run(f"""
        until [ "$(journalctl -qo cat | grep -c '{KEEPALIVE}')" -gt {keepalives} ]; do sleep 1; done
    """)

    assert host.ssh_logins() == 1
    host.run("kill -KILL $(ss -Htnp state established sport = 2222 | grep -oP 'pid=\\K[0-9]+')")
    wait_until(lambda: host.ssh_logins() == 2, "a second login")
    host.run("touch /root/go")

    result = command.wait()
    assert result.returncode == 0, result
    assert host.read("/root/steps").split() == ["began", "ended"]
    assert list(cluster.nodes()) == [host.hostname]
    assert cluster.plan().empty
