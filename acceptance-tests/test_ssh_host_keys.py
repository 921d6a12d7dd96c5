"""Which host keys are believed, given `known_hosts` and the policy."""

import pytest

from harness.ssh import (
    alias_everything,
    failures,
    keygen,
    new_key,
    public,
    start_sshd,
    try_logins,
    write_ssh_file,
)

SEVERAL_PORT, CERTIFIED_PORT, MISNAMED_PORT = range(2201, 2204)
UNKNOWN, CHANGED, REVOKED = "is not known", "has changed", "is marked @revoked"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host-keys")
    for name in ("authority", "other"):
        new_key(folder / name)
    new_key(folder / "rsa", "-t", "rsa", "-b", "2048")
    new_key(folder / "ecdsa", "-t", "ecdsa")
    return folder


@pytest.fixture(scope="module")
def machine(new_module_hosts, keys):
    (host,) = new_module_hosts(1, light=True)
    for name in ("rsa", "ecdsa"):
        host.write(f"/etc/ssh/{name}", (keys / name).read_text(), 0o600)
    start_sshd(host, SEVERAL_PORT, "HostKey /etc/ssh/rsa", "HostKey /etc/ssh/ecdsa")
    for port, principal in ((CERTIFIED_PORT, host.address), (MISNAMED_PORT, "another.invalid")):
        (keys / "own.pub").write_text(host.host_key())
        keygen("-s", keys / "authority", "-h", "-I", "test", "-n", principal, keys / "own.pub")
        host.write(f"/etc/ssh/{port}-cert.pub", (keys / "own-cert.pub").read_text())
        start_sshd(host, port, f"HostCertificate /etc/ssh/{port}-cert.pub")
    return host


def knowing(workspace, entries):
    """Settings that give each login, by name, its port and a `known_hosts` of its own."""
    return {
        name: {"port": port, "known_hosts_file": write_ssh_file(workspace, name, f"{text}\n")}
        for name, (port, text) in entries.items()
    }


def assert_refused(outcomes, reasons):
    assert failures(outcomes).keys() == reasons.keys(), outcomes
    for name, reason in reasons.items():
        assert reason in outcomes[name]


def test_strict_accepts_only_what_known_hosts_vouches_for(workspace, lab, machine, keys):
    address, own = machine.address, machine.host_key()
    several = f"[{address}]:{SEVERAL_PORT}"
    authority = f"@cert-authority {address.rpartition('.')[0]}.* {public(keys / 'authority')}"
    alias_everything(workspace, lab, machine, "Host key-alias\nHostKeyAlias nickname")
    logins = knowing(
        workspace,
        {
            "plain": (22, f"# a comment\nnonsense\nelsewhere,{address} {own} a note"),
            "hashed": (22, f"{address} {own}"),
            "hashed-port": (SEVERAL_PORT, f"{several} {own}"),
            "only-rsa": (SEVERAL_PORT, f"{several} {public(keys / 'rsa')}"),
            "only-ecdsa": (SEVERAL_PORT, f"{several} {public(keys / 'ecdsa')}"),
            "key-alias": (SEVERAL_PORT, f"nickname {own}"),
            "certified": (CERTIFIED_PORT, authority),
            "misnamed": (MISNAMED_PORT, authority),
            "uncertified": (22, authority),
            "other-port": (22, f"{several} {own}"),
        },
    )
    for name in ("hashed", "hashed-port"):
        keygen("-H", "-f", logins[name]["known_hosts_file"])
        assert address not in logins[name]["known_hosts_file"].read_text()

    outcomes = try_logins(workspace, logins, host_key_policy="strict")
    assert_refused(outcomes, dict.fromkeys(("misnamed", "uncertified", "other-port"), UNKNOWN))
    assert own in outcomes["other-port"]


def test_a_changed_or_revoked_key_gets_no_login(workspace, lab, machine, keys):
    address, own, authority = machine.address, machine.host_key(), public(keys / "authority")
    alias_everything(workspace, lab, machine, "StrictHostKeyChecking no")
    logins = knowing(
        workspace,
        {
            "changed": (22, f"\n{address} {public(keys / 'other')}"),
            "revoked": (22, f"{address} {own}\n@revoked * {own}"),
            "signer": (CERTIFIED_PORT, f"@cert-authority * {authority}\n@revoked * {authority}"),
        },
    )
    before = machine.ssh_logins()
    outcomes = try_logins(workspace, logins)
    assert_refused(outcomes, {"changed": CHANGED, "revoked": REVOKED, "signer": REVOKED})
    assert own in outcomes["changed"] and ".ssh/changed line 2" in outcomes["changed"]
    assert machine.ssh_logins() == before


def test_the_config_sets_the_files_and_the_strictness(workspace, lab, machine):
    config = """
        Host listed unlisted
          UserKnownHostsFile ~/.ssh/absent ~/.ssh/hosts-%n
        Host newcomer
          HostKeyAlias newcomer
          StrictHostKeyChecking accept-new
        Host *
          StrictHostKeyChecking yes
    """
    alias_everything(workspace, lab, machine, config)
    line = f"{machine.address} {machine.host_key()}\n"
    files = [write_ssh_file(workspace, name, line) for name in ("known_hosts", "hosts-listed")]
    logins = {name: {} for name in ("usual-file", "listed", "unlisted", "newcomer")}
    assert_refused(try_logins(workspace, logins), {"unlisted": UNKNOWN})
    assert [file.read_text() for file in files] == [line, line]
