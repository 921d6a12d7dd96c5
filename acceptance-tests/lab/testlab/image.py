"""Builds the hosts' image, once for each state of the files under image/.

There are two images, so that a change to the set-up does not repeat the slow package install.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from .docker import docker, execute
from .paths import LAB_SOURCE, exclusive

SOURCE = LAB_SOURCE / "image"
PACKAGES = SOURCE / "packages.txt"
SUITE = "bookworm"
BUILD_TIMEOUT = 1800.0


def host_image() -> str:
    """Returns the image's tag, and builds the image first if Docker does not have it."""
    tag = f"k3s-lab-host:{_digest(path for path in SOURCE.iterdir() if path.is_file())}"
    if not _exists(tag):
        with exclusive("image"):
            if not _exists(tag):
                _build(tag, "Dockerfile", "--build-arg", f"BASE={_base_image()}")
    return tag


def _base_image() -> str:
    tag = f"k3s-lab-base:{_digest([PACKAGES])}"
    if not _exists(tag):
        print("Building the lab's image. This takes a few minutes, once.", file=sys.stderr)
        if shutil.which("mmdebstrap") and os.geteuid() == 0:
            _bootstrap(tag)
        else:
            _build(tag, "Dockerfile.base")
    return tag


def _build(tag: str, dockerfile: str, *options: str) -> None:
    docker("build", "-t", tag, "-f", SOURCE / dockerfile, *options, SOURCE, timeout=BUILD_TIMEOUT)


def _bootstrap(tag: str) -> None:
    """Makes the base image from Debian's packages alone, which needs no container registry."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch) / "base.tar"
        options = [
            "--variant=apt",
            f"--include={','.join(PACKAGES.read_text().split())}",
            *(f"--aptopt={option}" for option in _apt_options()),
        ]
        execute(["mmdebstrap", *options, SUITE, archive, *_apt_mirror()], timeout=BUILD_TIMEOUT)
        docker("import", archive, tag, timeout=BUILD_TIMEOUT)


def _apt_mirror() -> list[str]:
    """This machine's Debian mirror. With none, mmdebstrap picks its own."""
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    return execute([*query, f"Release: {SUITE}", "Component: main"]).stdout.decode().split()[:1]


def _apt_options() -> list[str]:
    """The settings with which this machine's apt reaches that mirror."""
    wanted = ("Acquire::Check-", "Acquire::http::Proxy", "Acquire::https::Proxy")
    settings = execute(["apt-config", "dump"]).stdout.decode().splitlines()
    return [line for line in settings if line.startswith(wanted)]


def _exists(tag: str) -> bool:
    return bool(docker("images", "--quiet", tag))


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(f"{path.relative_to(SOURCE)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:12]
