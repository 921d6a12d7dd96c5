"""Where the lab finds its sources and tools, and where it keeps its state."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .docker import LabError

LAB_SOURCE = Path(__file__).resolve().parent.parent
REPOSITORY = LAB_SOURCE.parent.parent
TOOLS = REPOSITORY / ".tools"


def state_root() -> Path:
    """A private folder that all of this user's labs share."""
    root = Path(tempfile.gettempdir()) / f"k3s-lab-{os.getuid()}"
    root.mkdir(mode=0o700, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise LabError(f"{root} belongs to another user; set TMPDIR to a folder of your own")
    return root


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Keeps out every other process and thread that asks for the same name."""
    with (state_root() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def tool(relative: str) -> Path:
    path = TOOLS / relative
    if not path.exists():
        raise LabError(f"{path} is missing; run `make tools`")
    return path


def provider_binary() -> Path:
    default = REPOSITORY / "target/debug/terraform-provider-k3s"
    path = Path(os.environ.get("PROVIDER_BINARY") or default).absolute()
    if not path.is_file():
        raise LabError(f"{path} is missing; run `make build`")
    return path
