"""`node_prep`: real apt, with scripted stand-ins for cloud-init and the other package managers."""

from harness import leftovers, terraform_only, tofu_only, wait_until
from harness.nodes import agent, errors_by_name, script, server

CALLS = "/var/log/calls"
RECORD = f'echo "${{0##*/}} $*" >>{CALLS}'
# Ends a run before anything is installed, which spares the test a cluster.
STOP = "echo stopped on purpose; exit 3"
HOLD_LOCK = """\
import fcntl, pathlib, time
lock = open("/var/lib/dpkg/lock-frontend", "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
pathlib.Path("/run/held").touch()
time.sleep(3600)
"""


def calls(host):
    return host.read(CALLS).splitlines()


def hold_dpkg_lock(host):
    host.write("/root/hold.py", HOLD_LOCK)
    host.run("systemd-run --unit holder python3 /root/hold.py")
    wait_until(lambda: host.exists("/run/held"), "the lock to be held")


@tofu_only
def test_packages_files_and_commands_reach_the_node_that_asks(workspace, lab, new_hosts):
    main, worker = new_hosts(2, light=True)
    for host in (main, worker):
        # Status 2 is how cloud-init reports that it finished with warnings.
        script(host, "cloud-init", f"sleep 1; {RECORD}; exit 2")
    hold_dpkg_lock(worker)
    # The lock is let go only after the real apt has run into it.
    script(
        worker,
        "apt-get",
        f'echo "apt-get $1" >>{CALLS}; /usr/bin/apt-get "$@" && exit\n'
        '[ "$1" = update ] || systemctl stop holder; exit 100',
    )
    worker.run(f"echo 'deb [trusted=yes] {lab.mirror.url}/gone ./' >>/etc/apt/sources.list")
    awkward = 'it\'s "$HOME" `id` \\n ${x} ü\n\nno newline'
    prep = {
        "packages": ["open-iscsi", "lab-hello"],
        "files": [
            {"path": "/usr/bin/lab-hello", "content": "#!/bin/sh\necho mine\n", "mode": "0750"},
            {"path": "/etc/new folder/a file", "content": awkward},
        ],
        "runcmd": [
            "systemctl start iscsid",
            "cat; while :; do echo endless; done | head -n 1",
            "sleep 3600 &",
            f'echo "$(lab-hello) as $(id -un)" >>{CALLS}',
        ],
    }

    def apply():
        empty = {"packages": [], "files": [], "runcmd": []}
        nodes = server("main", main, lab, node_prep=empty) + agent("w", worker, node_prep=prep)
        workspace.write(nodes)
        return workspace.apply()

    workspace.use_lab(lab)
    apply()
    apt = ["apt-get update", "apt-get install", "apt-get install"]
    assert calls(worker) == ["cloud-init status --wait", *apt, "mine as root"]
    assert worker.read("/etc/new folder/a file") == awkward
    assert worker.run("stat -c %a /usr/bin/lab-hello /etc/new*/a*").split() == ["750", "644"]
    assert worker.succeeds("systemctl is-active iscsid")
    assert not main.exists(CALLS) and not main.exists("/usr/bin/lab-hello")

    started = "systemctl show --value -p InvocationID k3s-agent"
    before = worker.run(started)
    prep = {"runcmd": [f"echo changed >>{CALLS}"]}
    assert apply().actions == {"k3s_agent.w": "update"}
    assert calls(worker)[-1] == "changed" and worker.run(started) == before

    workspace.write(
        server("main", main, lab) + agent("w", worker, node_prep=prep, labels={"a": "b"})
    )
    workspace.apply()
    assert calls(worker).count("changed") == 1


@terraform_only
def test_each_package_manager_is_used_once_it_is_free(workspace, lab, new_hosts):
    managers = {
        "dnf": ("install -y", None),
        "yum": ("install -y", None),
        "zypper": (
            "--non-interactive --gpg-auto-import-keys install",
            "System management is locked",
        ),
        "apk": ("add --update-cache", "ERROR: Unable to lock database: temporary error"),
    }
    *others, flatcar = new_hosts(len(managers) + 1, light=True)
    hosts = dict(zip(managers, others, strict=True))
    for host in (*others, flatcar):
        host.run("rm /usr/bin/apt-get")
    # dnf and yum wait for their lock by themselves.
    for name, (_, busy) in managers.items():
        refusal = f"[ -e /run/asked ] || {{ touch /run/asked; echo '{busy}' >&2; exit 7; }}"
        script(hosts[name], name, f"{RECORD}\n{refusal if busy else ''}")
    script(hosts["dnf"], "yum", RECORD)

    prep = {"packages": ["nfs-utils", "libfoo*"], "runcmd": [STOP]}
    workspace.use_lab(lab)
    nodes = hosts | {"flatcar": flatcar}
    workspace.write("".join(server(n, host, lab, node_prep=prep) for n, host in nodes.items()))
    errors = errors_by_name(workspace.failing_apply())

    for name, (arguments, busy) in managers.items():
        assert "stopped on purpose" in errors[name]
        assert calls(hosts[name]) == [f"{name} {arguments} nfs-utils libfoo*"] * (2 if busy else 1)
    assert "none of apt, dnf, yum, zypper and apk" in errors["flatcar"]
    assert leftovers(flatcar) == []


@tofu_only
def test_a_failure_shows_the_command_and_its_output(workspace, lab, new_hosts):
    failing = "echo to-$((1 + 1)); echo to-$((1 + 2)) >&2; exit 7"
    later = f"touch {CALLS}"
    brief = {"timeouts": {"create": "5s"}}
    cases = {
        "command": {"node_prep": {"runcmd": [failing, later]}},
        "package": {"node_prep": {"packages": ["no-such-package"], "runcmd": [later]}},
        "endless": {"node_prep": {"runcmd": ["sleep 3600", later]}, **brief},
        "locked": {"node_prep": {"packages": ["lab-hello"], "runcmd": [later]}, **brief},
        "booting": {"node_prep": {"runcmd": [later]}, **brief},
    }
    hosts = dict(zip(cases, new_hosts(len(cases), light=True), strict=True))
    hold_dpkg_lock(hosts["locked"])
    script(hosts["booting"], "cloud-init", "exec sleep 3600")
    workspace.use_lab(lab)
    workspace.write("".join(server(name, hosts[name], lab, **cases[name]) for name in cases))
    errors = errors_by_name(workspace.failing_apply())

    assert f"`{failing}` ended with status 7:\n  to-2\n  to-3" in errors["command"]
    assert "`apt-get install" in errors["package"]
    assert "Unable to locate package no-such-package" in errors["package"]
    assert "`sleep 3600`" in errors["endless"] and "its time ran out" in errors["endless"]
    assert "still locked" in errors["locked"] and "lock-frontend" in errors["locked"]
    assert "cloud-init is still running" in errors["booting"]
    for host in hosts.values():
        assert not host.succeeds(f"test -e {CALLS} || test -e /usr/local/bin/k3s")
