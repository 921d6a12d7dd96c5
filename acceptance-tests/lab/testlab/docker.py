"""Runs Docker's CLI and the other programs that the lab is made with."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

DEFAULT_TIMEOUT = 180.0


class LabError(Exception):
    """The lab could not do what was asked. The message is meant for a person."""


def execute(
    command: Sequence[str | Path],
    *,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
) -> subprocess.CompletedProcess[bytes]:
    shown = " ".join(map(str, command))
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout)
    except FileNotFoundError:
        raise LabError(f"{command[0]} is not installed") from None
    except subprocess.TimeoutExpired:
        raise LabError(f"`{shown}` did not end within {timeout:.0f} s") from None
    if check and done.returncode != 0:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise LabError(f"`{shown}` exited with {done.returncode}:\n{output[-4000:]}")
    return done


def docker(*arguments: str | Path, timeout: float = DEFAULT_TIMEOUT) -> str:
    return execute(["docker", *arguments], timeout=timeout).stdout.decode().strip()
