"""Keeps tests away from the credentials, clusters and settings of whoever runs them."""

import os
from pathlib import Path

import pytest

from testlab.paths import tool

PERSONAL_PREFIXES = ("TF_", "TOFU_", "AWS_", "KUBE", "SSH_", "XDG_", "K3S_", "INSTALL_K3S_")
REQUIRED_TOOLS = ("terraform", "tofu", "kubectl")


def isolate(patch: pytest.MonkeyPatch, home: Path) -> None:
    """Changes this process's environment, so that it holds for whatever a test starts."""
    for name in REQUIRED_TOOLS:
        tool(f"bin/{name}")
    for name in list(os.environ):
        if name.startswith(PERSONAL_PREFIXES):
            patch.delenv(name)
    settings = {
        # Docker's CLI still has to find its daemon.
        "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")),
        "HOME": str(home),
        "PATH": f"{tool('bin')}{os.pathsep}{os.environ['PATH']}",
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
    }
    for name, value in settings.items():
        patch.setenv(name, value)
