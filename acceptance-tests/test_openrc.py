"""A node under OpenRC. The host boots with systemd, and real OpenRC then runs the service."""

from harness import Cluster, leftovers, tofu_only

USE_OPENRC = """
    chmod +x /sbin/openrc /sbin/openrc-run
    echo 'rc_cgroup_mode="none"' >>/etc/rc.conf
    mkdir -p /run/openrc /etc/runlevels/default
    echo default >/run/openrc/softlevel
    # The official script depends on these, which another init has started here.
    printf '#!/sbin/openrc-run\\ndepend() { provide net; }\\n' >/etc/init.d/network-online
    chmod +x /etc/init.d/network-online
    /lib/rc/bin/rc-depend --update
"""
A = 'k3s_server.this["a"]'


@tofu_only
def test_a_server_installs_changes_and_leaves(workspace, lab, light_host):
    host = light_host
    host.run(USE_OPENRC)
    cluster = Cluster(workspace, lab, [host])
    cluster.apply()
    cluster.plant()
    assert host.exists("/etc/runlevels/default/k3s")
    assert not host.exists("/etc/systemd/system/k3s.service")

    host.run("rc-service k3s stop")
    cluster.server = {"tls_san": ["k8s.example.test"]}
    assert cluster.plan().change(A)["before"]["status"] == "stopped"
    cluster.apply()
    cluster.assert_whole()

    workspace.destroy()
    assert leftovers(host) == []
    assert not host.succeeds("ls /etc/init.d/k3s || ls /etc/runlevels/default/k3s")
