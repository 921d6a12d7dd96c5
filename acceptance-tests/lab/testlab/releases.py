"""Lays out K3s releases for the mirror the way upstream does."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .docker import LabError, execute
from .mirror import Mirror
from .paths import LAB_SOURCE, exclusive, state_root, tool

STANDIN = LAB_SOURCE / "standin"
KUBERNETES_VERSIONS = ("1.33.4", "1.34.3")
TAGS = ("v1.33.4+k3s1", "v1.34.3+k3s1", "v1.34.3+k3s2")
CHANNELS = {"v1.33": TAGS[0], "stable": TAGS[1], "v1.34": TAGS[2], "latest": TAGS[2]}


@dataclass(frozen=True)
class Downloads:
    installer_url: str
    base_url: str
    channel_url: str
    releases: tuple[str, ...]
    """Oldest first."""


def real_release() -> str | None:
    """The upstream release that hosts install instead of the stand-in, if one was asked for."""
    return os.environ.get("LAB_RELEASE") or None


def publish_releases(mirror: Mirror, image: str) -> Downloads:
    installer_url = f"{mirror.url}/install.sh"
    installer = os.environ.get("LAB_K3S_INSTALLER")
    if installer:
        if not Path(installer).is_file():
            raise LabError(f"LAB_K3S_INSTALLER names {installer}, which is not a file")
        shutil.copyfile(installer, mirror.root / "install.sh")

    if release := real_release():
        return Downloads(
            installer_url if installer else "https://get.k3s.io",
            "https://github.com/k3s-io/k3s/releases/download",
            "https://update.k3s.io/v1-release/channels",
            (release,),
        )

    if not installer:
        shutil.copyfile(STANDIN / "install-k3s.sh", mirror.root / "install.sh")
    for tag in TAGS:
        _publish(mirror.root / "k3s/releases", tag, _airgap_archive(image))

    (mirror.root / "channels").mkdir()
    for channel, tag in CHANNELS.items():
        (mirror.root / "channels" / channel).write_text(tag)
    return Downloads(
        installer_url, f"{mirror.url}/k3s/releases/download", f"{mirror.url}/channels", TAGS
    )


def _publish(releases: Path, tag: str, airgap_archive: Path) -> None:
    folder = releases / "download" / tag
    folder.mkdir(parents=True)
    execute([tool("bin/python"), STANDIN / "build.py", "k3s", tag, folder / "k3s"])
    shutil.copyfile(airgap_archive, folder / "k3s-airgap-images-amd64.tar.zst")
    checksums = [
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        for file in sorted(folder.iterdir())
    ]
    (folder / "sha256sum-amd64.txt").write_text("".join(checksums))
    (releases / "tag").mkdir(exist_ok=True)
    (releases / "tag" / tag).write_text(f"{tag}\n")


def _airgap_archive(image: str) -> Path:
    """The pods' images, taken out of the host image once and compressed."""
    archive = state_root() / f"{image.replace(':', '-')}.tar.zst"
    with exclusive("airgap"):
        if not archive.exists():
            run = ["docker", "run", "--rm", "--network", "none", image]
            archive.write_bytes(execute([*run, "zstd", "-c", "/opt/lab/images.tar"]).stdout)
    return archive
