"""`artifacts`: mirrors, proxies, uploads and air gaps, and what a bad download must not do."""

import base64
import hashlib
import shutil
from itertools import repeat

import pytest

from harness import terraform_only, tofu_only
from harness.nodes import agent, errors_by_name, script, server
from testlab.faulty_mirror import FaultyMirror

IMAGES = "k3s-airgap-images-amd64.tar.zst"
PLACED = f"/var/lib/rancher/k3s/agent/images/{IMAGES}"
SUMS = "sha256sum-amd64.txt"
PROGRAM = "/usr/local/bin/k3s"
PASSWORD = "planted-mirror-password"
LOGIN = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
# Ends a run once the files are in place, which spares the test a cluster.
STOPPING_INSTALLER = "#!/bin/sh\necho 'stopped on purpose' >&2\nexit 1\n"


@pytest.fixture
def root(lab, tmp_path):
    """The test's own copy of the mirror's files."""
    return shutil.copytree(lab.mirror.root, tmp_path / "mirror")


@pytest.fixture
def release(lab, root):
    return root / "k3s/releases/download" / lab.releases[0]


@pytest.fixture
def new_mirror(lab, root):
    made = []

    def make(faults=None):
        made.append(FaultyMirror(lab.gateway, root, faults or {}))
        return made[-1]

    yield make
    for mirror in made:
        mirror.close()


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def digest_on(host, path):
    return host.run(f"sha256sum {path}").split()[0]


def with_login(url):
    return url.replace("://", f"://me:{PASSWORD}@")


@terraform_only
def test_uploads_and_folders_make_nodes_that_download_nothing(
    workspace, lab, new_hosts, root, release, new_mirror
):
    main, same, arm, offline = hosts = new_hosts(4, light=True)
    (release / "k3s-arm64").write_bytes((release / "k3s").read_bytes() + b"\0")
    (release / "sha256sum-arm64.txt").write_text(f"{digest(release / 'k3s-arm64')}  k3s-arm64\n")
    script(arm, "uname", '/bin/uname "$@" | sed s/x86_64/aarch64/')
    shutil.copytree(release, workspace.path / "bundle" / release.name)
    shutil.copy(root / "install.sh", workspace.path / "bundle")
    shared, unused = new_mirror(), new_mirror()

    # The provider's folder is the default, which the first three nodes override.
    workspace.use_lab(lab, artifacts={**unused.artifacts, "dir": "bundle"})
    upload = {**shared.artifacts, "upload": True}
    workspace.write(
        server("main", main, lab, artifacts=upload)
        + agent("same", same, artifacts={**upload, "images": True})
        + agent("arm", arm, artifacts=upload)
        + agent("offline", offline, artifacts={"images": True})
    )
    workspace.apply()

    assert main.run("k3s kubectl get nodes").count(" Ready ") == len(hosts)
    once = ["install.sh", "k3s", "k3s-arm64", IMAGES, SUMS, "sha256sum-arm64.txt"]
    assert shared.files() == sorted(once)
    assert {client for client, _ in shared.requests} == {lab.gateway}
    assert unused.requests == []
    for host in hosts:
        assert digest_on(host, PROGRAM) == digest(release / ("k3s-arm64" if host is arm else "k3s"))
        assert not host.exists("/var/lib/rancher/k3s-staging")
    assert digest_on(same, PLACED) == digest_on(offline, PLACED) == digest(release / IMAGES)
    assert not main.exists(PLACED)


@tofu_only
def test_an_upload_skips_what_the_host_and_the_cache_have(
    new_workspace, cli, lab, new_hosts, root, release, new_mirror, tmp_path
):
    (root / "install.sh").write_text(STOPPING_INSTALLER)
    mirror = new_mirror()
    first, second, third = new_hosts(3, light=True)

    def fetched_for(host, **more):
        mirror.requests.clear()
        workspace = new_workspace(cli)
        workspace.env["TF_K3S_CACHE_DIR"] = str(tmp_path / "cache")
        workspace.use_lab(lab, artifacts={**mirror.artifacts, "upload": True, **more})
        workspace.write(server("main", host, lab))
        assert "stopped on purpose" in workspace.failing_apply().error_text
        assert digest_on(host, PROGRAM) == digest(release / "k3s")
        return [name for name in mirror.files() if name not in ("install.sh", SUMS)]

    first.write(PLACED, (release / IMAGES).read_bytes())
    inode = first.run(f"stat -c %i {PLACED}")
    assert fetched_for(first, images=True) == ["k3s"]
    assert first.run(f"stat -c %i {PLACED}") == inode

    second.write(PLACED, "another release's archive")
    assert fetched_for(second, images=True) == [IMAGES]
    assert digest_on(second, PLACED) == digest(release / IMAGES)

    (cached,) = (tmp_path / "cache").glob("*/k3s")
    cached.write_text("damaged")
    assert fetched_for(third) == ["k3s"]


@terraform_only
def test_downloads_use_proxies_and_outlast_a_flaky_mirror(
    workspace, lab, new_hosts, root, release, new_mirror
):
    (root / "install.sh").write_text(STOPPING_INSTALLER)
    names = ["given", "machine", "wget", "upload", "workstation"]
    hosts = dict(zip(names, new_hosts(len(names), light=True), strict=True))
    proxies = {name: new_mirror({"k3s": iter(["busy", "cut", "corrupt"])}) for name in names}
    urls = {name: with_login(proxy.url) for name, proxy in proxies.items()}
    origin = new_mirror()

    hosts["given"].write("/etc/environment", f"no_proxy={lab.gateway}\n")
    hosts["machine"].write("/etc/environment", f'HTTP_PROXY="{urls["machine"]}"\n')
    hosts["wget"].run("rm /usr/bin/curl; ln -s $(command -v busybox) /usr/local/bin/wget")
    workspace.env["http_proxy"] = urls["workstation"]
    settings = {
        "given": {"proxy": urls["given"], "images": True},
        "machine": {},
        "wget": {"proxy": urls["wget"]},
        # Other URLs than the next node's, or the two would share one download.
        "upload": {"proxy": urls["upload"], "upload": True, **proxies["wget"].artifacts},
        "workstation": {"upload": True},
    }
    workspace.use_lab(lab, artifacts=origin.artifacts)
    workspace.write("".join(server(n, hosts[n], lab, artifacts=settings[n]) for n in names))
    errors = errors_by_name(workspace.failing_apply())

    for name, host in hosts.items():
        assert "stopped on purpose" in errors[name]
        assert digest_on(host, PROGRAM) == digest(release / "k3s")
        client = lab.gateway if "upload" in settings[name] else host.address
        assert proxies[name].requests.count((client, "k3s")) == 4, name
        assert proxies[name].logins == {LOGIN}, name
    assert digest_on(hosts["given"], PLACED) == digest(release / IMAGES)
    assert origin.requests == []


@tofu_only
@pytest.mark.parametrize("upload", [False, True], ids=["on-the-host", "uploaded"])
def test_a_bad_download_is_never_installed(workspace, lab, new_hosts, new_mirror, upload):
    cases = {
        "corrupt": ("k3s", "corrupt", "checksum"),
        "cut": ("k3s", "cut", "/k3s"),
        "images": (IMAGES, "corrupt", "checksum"),
        "installer": ("install.sh", "page", "not a whole shell script"),
        "sums": (SUMS, "page", f"{SUMS} does not list k3s"),
    }
    hosts = dict(zip(cases, new_hosts(len(cases), light=True), strict=True))
    mirrors = {name: new_mirror({file: repeat(fault)}) for name, (file, fault, _) in cases.items()}
    workspace.use_lab(lab, artifacts={"upload": upload, "images": True})
    for name, mirror in mirrors.items():
        urls = {key: with_login(url) for key, url in mirror.artifacts.items()}
        workspace.write(server(name, hosts[name], lab, artifacts=urls), f"{name}.tf")
    workspace.capture_log("INFO")
    result = workspace.failing_apply()

    errors = errors_by_name(result)
    for name, (_, _, reason) in cases.items():
        assert "Could not fetch the release" in errors[name] and reason in errors[name]
        assert not hosts[name].succeeds(f"test -e {PROGRAM} || test -e {PLACED}")
        assert mirrors[name].logins == {LOGIN}
    assert not any(PASSWORD in error.detail for error in result.errors)
    assert PASSWORD not in result.log
    cached = [file for file in workspace.home.glob(".cache/*/*/*") if file.name != "text"]
    good = lab.mirror.root / "k3s/releases/download" / lab.releases[0] / "k3s"
    assert [digest(file) for file in cached] == [digest(good)] * upload


@terraform_only
def test_a_folder_is_checked_too(workspace, lab, light_host, root, release):
    workspace.use_lab(lab, artifacts={"dir": release})
    workspace.write(server("main", light_host, lab))
    assert f"{release / 'install.sh'} exists" in workspace.failing_apply().error_text

    shutil.copy(root / "install.sh", release)
    program = release / "k3s"
    program.write_bytes(program.read_bytes()[:-100])
    assert f"The checksum of {program} is not" in workspace.failing_apply().error_text
    assert not light_host.exists(PROGRAM)
