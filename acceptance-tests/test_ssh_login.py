"""Every kind of credential that OpenSSH logs in with."""

import os
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest

from harness import wait_until
from harness.ssh import (
    ROOT,
    add_user,
    failures,
    keygen,
    logged,
    new_key,
    public,
    start_sshd,
    try_logins,
    write_ssh_file,
)

PASSPHRASE = "open sesame"
PASSWORD = "it's a $ecret"
PASSWORD_PORT, INTERACTIVE_PORT, BOTH_PORT, IMPATIENT_PORT = range(2201, 2205)
RSA = ("-t", "rsa", "-b", "2048")
FORMATS = {
    "ed25519": ("-t", "ed25519"),
    "ecdsa": ("-t", "ecdsa", "-b", "384"),
    "rsa": RSA,
    "ecdsa-pem": ("-t", "ecdsa", "-m", "PEM"),
    "rsa-pem": (*RSA, "-m", "PEM"),
    "rsa-pkcs8": (*RSA, "-m", "PKCS8"),
}
ENCRYPTED = ("ed25519", "ecdsa-pem", "rsa-pem", "rsa-pkcs8")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """The host accepts the keys in `good`, and what `authority` has signed."""
    folder = tmp_path_factory.mktemp("keys")
    (folder / "good").mkdir()
    for name, options in FORMATS.items():
        new_key(folder / "good" / name, *options)
    for name in ENCRYPTED:
        new_key(folder / f"good/{name}-locked", *FORMATS[name], "-a", "1", passphrase=PASSPHRASE)
    for name in ("authority", "certified", "expired", *(f"stranger{n}" for n in range(7))):
        new_key(folder / name)
    new_key(folder / "certified-rsa", *RSA)
    sign = ("-s", folder / "authority", "-I", "test", "-n", "ubuntu")
    keygen(*sign, folder / "certified.pub", folder / "certified-rsa.pub")
    keygen(*sign, "-V", "20200101:20200102", folder / "expired.pub")
    return folder


@pytest.fixture(scope="module")
def machine(new_module_hosts, keys):
    (host,) = new_module_hosts(1, light=True)
    lines = [file.read_text() for file in keys.glob("good/*.pub")]
    lines.append(f"cert-authority {public(keys / 'authority')}\n")
    host.write("/home/ubuntu/.ssh/authorized_keys", "".join(lines))
    add_user(host, "typist", password=PASSWORD)
    interactive = "KbdInteractiveAuthentication yes"
    start_sshd(host, PASSWORD_PORT, "AuthenticationMethods password")
    start_sshd(host, INTERACTIVE_PORT, interactive, "AuthenticationMethods keyboard-interactive")
    start_sshd(host, BOTH_PORT, "AuthenticationMethods publickey,password")
    start_sshd(host, IMPATIENT_PORT, "MaxAuthTries 3")
    return host


@pytest.fixture(scope="module")
def agent(keys):
    """The socket of an agent that holds seven useless keys, and then a good one."""
    # pytest's own folders can be too deep for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "agent")
        process = subprocess.Popen(["ssh-agent", "-Da", socket], stdout=subprocess.DEVNULL)
        try:
            wait_until(socket.exists, "the agent's socket")
            held = [*(keys / f"stranger{n}" for n in range(7)), keys / "good/rsa"]
            env = {**os.environ, "SSH_AUTH_SOCK": str(socket)}
            subprocess.run(["ssh-add", "-q", *held], env=env, check=True)
            yield socket
        finally:
            process.terminate()
            process.wait()


def aliases(workspace, machine, first=""):
    write_ssh_file(workspace, "config", f"{first}\nHost *\nHostName {machine.address}\nUser ubuntu")


def test_keys_in_every_format(workspace, machine, keys):
    def text(name):
        return (keys / "good" / name).read_text()

    aliases(workspace, machine)
    logins = {name: {"private_key_file": keys / "good" / name} for name in FORMATS}
    for name in (f"{name}-locked" for name in ENCRYPTED):
        logins[name] = {"private_key_file": keys / "good" / name, "passphrase": PASSPHRASE}
    for name in ("ed25519", "rsa-pem-locked"):
        mangled = textwrap.indent(text(name), " \t ").replace("\n", "\r\n").rstrip()
        logins[f"pasted-{name}"] = {"private_key": f"\n{mangled}", "passphrase": PASSPHRASE}
    write_ssh_file(workspace, "id_ecdsa", text("ecdsa"))
    logins["usual-file"] = {}
    assert failures(try_logins(workspace, logins)) == {}


def test_user_certificates(workspace, machine, keys):
    certified, expired = keys / "certified", keys / "expired"
    text, certificate = certified.read_text(), f"{certified}-cert.pub"
    aliases(workspace, machine, f"Host from-config\nCertificateFile {certificate}")
    outcomes = try_logins(
        workspace,
        {
            "beside-the-key": {"private_key_file": certified},
            "rsa": {"private_key_file": keys / "certified-rsa"},
            "named": {"private_key": text, "certificate_file": certificate},
            "from-config": {"private_key": text},
            "key-alone": {"private_key": text},
            "expired": {"private_key_file": expired},
        },
    )
    assert failures(outcomes).keys() == {"key-alone", "expired"}, outcomes
    assert f"certificate {expired}-cert.pub: refused" in outcomes["expired"]


def test_passwords(workspace, lab, machine, keys):
    aliases(workspace, machine)
    typist = {"user": "typist", "password": PASSWORD}
    refusals = logged(machine, "Failed password for typist")
    outcomes = try_logins(
        workspace,
        {
            "password": {**typist, "port": PASSWORD_PORT},
            "interactive": {**typist, "port": INTERACTIVE_PORT},
            "after-a-bad-key": {**typist, "private_key_file": keys / "stranger0"},
            "key-and-password": {**typist, "port": BOTH_PORT, "private_key_file": lab.private_key},
            "wrong": {**typist, "port": PASSWORD_PORT, "password": "not-the-password"},
            "missing": {"user": "typist", "port": INTERACTIVE_PORT},
        },
    )
    assert failures(outcomes).keys() == {"wrong", "missing"}, outcomes
    assert "password: refused" in outcomes["wrong"] and "not-the-password" not in outcomes["wrong"]
    assert logged(machine, "Failed password for typist") == refusals + 1
    assert "the host takes only: keyboard-interactive" in outcomes["missing"]


def test_an_agent_with_more_keys_than_the_host_will_try(workspace, machine, keys, agent):
    aliases(workspace, machine)
    workspace.env["SSH_AUTH_SOCK"] = str(agent)
    port = {"port": IMPATIENT_PORT}
    before = logged(machine, "maximum authentication attempts exceeded")
    outcomes = try_logins(workspace, {"all-keys": port, "no-agent": {"agent": False}})
    assert outcomes["all-keys"] == ROOT
    assert "there is no key to offer" in outcomes["no-agent"]
    assert logged(machine, "maximum authentication attempts exceeded") > before

    before = logged(machine, "Failed publickey")
    picked = {**port, "private_key_file": keys / "good/rsa.pub"}
    assert try_logins(workspace, {"picked": picked}) == {"picked": ROOT}
    assert logged(machine, "Failed publickey") == before


def test_the_config_chooses_the_agent_and_limits_its_keys(workspace, machine, keys, agent):
    config = f"""
        Host no-agent
          IdentityAgent none
        Host limited
          IdentitiesOnly yes
          IdentityFile {keys}/stranger0
        Host *
          IdentityAgent {agent}
    """
    aliases(workspace, machine, config)
    outcomes = try_logins(workspace, {"agent": {}, "no-agent": {}, "limited": {}})
    assert failures(outcomes).keys() == {"no-agent", "limited"}, outcomes
    assert "rsa: left out by IdentitiesOnly" in outcomes["limited"]


def test_a_failure_lists_what_was_tried(workspace, machine, keys):
    locked = keys / "good/ed25519-locked"
    files = (keys / "stranger0", keys / "absent", locked)
    aliases(workspace, machine, "Host many\n" + "".join(f"IdentityFile {f}\n" for f in files))
    outcomes = try_logins(
        workspace,
        {
            "many": {},
            "wrong-passphrase": {"private_key_file": locked, "passphrase": "close sesame"},
            "key-as-path": {"private_key_file": (keys / "stranger0").read_text()},
        },
    )
    listing = outcomes["many"]
    assert "as ubuntu" in listing and f"key {files[0]}: refused" in listing
    assert f"key {files[1]}: No such file" in listing
    assert "passphrase" in listing.partition(f"key {locked}: ")[2].partition("\n")[0]
    assert "passphrase" in outcomes["wrong-passphrase"].partition(str(locked))[2]
    assert "takes a path" in outcomes["key-as-path"]
    assert not any("sesame" in text or "PRIVATE KEY" in text for text in outcomes.values())
