"""From a login to a root shell, whatever sudo and the login shell make of it."""

import pytest

from harness import Cluster, leftovers, terraform_only, tofu_only
from harness.ssh import add_user, alias_everything, failures, logged, start_sshd, try_logins

PASSWORD = "it's a $ecret \\ too"
NO_TERMINAL_PORT = 2201
CHATTER = r"""
printf 'Welcome!\n\033[1m{"not": "yours"}\377 and no newline'
echo 'mesg: ttyname failed' >&2
umask 077
export LANG=tr_TR.ISO-8859-9 LC_ALL=tr_TR.ISO-8859-9 PATH=/nowhere
"""


@pytest.fixture(scope="module")
def machine(new_module_hosts):
    (host,) = new_module_hosts(1, light=True)
    add_user(host, "asked", password=PASSWORD, sudo="ALL")
    add_user(host, "terminal", defaults="requiretty")
    add_user(host, "tty-asked", password=PASSWORD, sudo="ALL", defaults="requiretty")
    add_user(host, "guest", password=PASSWORD, sudo=None)
    add_user(host, "csh", shell="/usr/bin/tcsh")
    add_user(host, "csh-tty", shell="/usr/bin/tcsh", defaults="requiretty")
    add_user(host, "locked", shell="/usr/sbin/nologin")
    for name in ("chatty", "flood", "flood-exit"):
        add_user(host, name)
    flood = "seq 500000; seq 500000 >&2\n"
    host.write("/home/chatty/.bashrc", CHATTER)
    host.write("/home/flood/.bashrc", flood)
    host.write("/home/flood-exit/.bashrc", f"{flood}echo Go away >&2; exit 1\n")
    host.write("/home/csh/.cshrc", "echo -n Welcome\nset noclobber\n")
    start_sshd(host, NO_TERMINAL_PORT, "PermitTTY no")
    return host


def test_sudo_with_a_password_or_a_terminal(workspace, lab, machine):
    alias_everything(workspace, lab, machine)
    password = {"sudo_password": PASSWORD}
    logins = {"asked@a": password, "terminal@a": {}, "tty-asked@a": password, "ubuntu@a": password}
    assert failures(try_logins(workspace, logins)) == {}


def test_sudo_that_cannot_work_says_why(workspace, lab, machine):
    alias_everything(workspace, lab, machine)
    wrong = {"sudo_password": "not-the-password"}
    cases = {
        "asked@missing": ({"password": PASSWORD}, "set `sudo_password`"),
        "tty-asked@missing": ({}, "set `sudo_password`"),
        "asked@wrong": (wrong, "sudo refused the `sudo_password`"),
        "tty-asked@wrong": (wrong, "sudo refused the `sudo_password`"),
        "guest@unlisted": ({"sudo_password": PASSWORD}, "not in the sudoers file"),
        "terminal@no-terminal": ({"port": NO_TERMINAL_PORT}, "PermitTTY"),
    }
    before = logged(machine, "authentication failure")
    outcomes = try_logins(workspace, {name: ssh for name, (ssh, _) in cases.items()})
    for name, (_, reason) in cases.items():
        assert reason in outcomes[name], name
        assert PASSWORD not in outcomes[name] and "not-the-password" not in outcomes[name]
    assert logged(machine, "authentication failure") == before + 2


def test_root_needs_no_sudo(workspace, lab, machine):
    alias_everything(workspace, lab, machine)
    machine.run("mv /usr/bin/sudo /root/sudo")
    try:
        outcomes = try_logins(workspace, {"root@a": {}, "ubuntu@a": {}})
    finally:
        machine.run("mv /root/sudo /usr/bin/sudo")
    assert failures(outcomes).keys() == {"ubuntu@a"}, outcomes
    assert "sudo is not installed" in outcomes["ubuntu@a"]


def test_login_shells(workspace, lab, machine):
    alias_everything(workspace, lab, machine)
    users = ("csh", "csh-tty", "chatty", "flood", "flood-exit", "locked")
    outcomes = try_logins(workspace, {f"{user}@a": {} for user in users})
    assert failures(outcomes).keys() == {"flood-exit@a", "locked@a"}, outcomes
    assert "account is currently not available" in outcomes["locked@a"]
    assert "Go away" in outcomes["flood-exit@a"] and len(outcomes["flood-exit@a"]) < 2000


@terraform_only
def test_the_output_of_a_failing_command_is_capped(workspace, lab, light_host):
    cluster = Cluster(workspace, lab, [light_host])
    command = "seq 1000000 | tr -d '\\n' >&2; echo ' last' words >&2; exit 3"
    cluster.server = {"node_prep": {"runcmd": [command]}}
    (error,) = cluster.failing_apply().errors
    assert "last words" in error.detail and len(error.detail) < 70_000


@tofu_only
def test_a_host_with_every_quirk_installs_and_uninstalls(workspace, lab, light_host):
    host = light_host
    defaults = "requiretty, use_pty, lecture=always, timestamp_timeout=0, umask=0077"
    add_user(host, "admin", password=PASSWORD, sudo="ALL", defaults=defaults)
    host.write("/home/admin/.bashrc", CHATTER)
    host.write("/etc/banner", "Authorised use only.\nPassword:\n")
    start_sshd(host, 2222, "Banner /etc/banner", "MaxSessions 2")
    host.run("""
        for folder in /tmp /var/tmp; do
          mount -t tmpfs -o noexec,size=4k,mode=1777 none $folder
          head -c 4096 /dev/zero >$folder/filler
        done
    """)
    assert not host.succeeds("echo more >/tmp/more")
    cluster = Cluster(workspace, lab, [host])
    cluster.server = {"node_prep": {"runcmd": ['echo "$(id -u) $LC_ALL" >/etc/prepared']}}
    workspace.use_lab(lab, ssh={"user": "admin", "port": 2222, "sudo_password": PASSWORD})

    cluster.apply()
    assert list(cluster.nodes()) == [host.hostname]
    assert host.run("cat /etc/prepared") == "0 C"
    assert host.run("stat -c %a /etc/prepared /usr/local/bin/k3s").split() == ["644", "755"]
    assert logged(host, "$ecret") == 0 and "$ecret" not in workspace.state_text()
    workspace.destroy()
    assert leftovers(host) == []
