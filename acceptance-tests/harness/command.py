"""A running CLI that a test can watch, interrupt or rob of its provider."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from testlab import wait_until

from .results import Result

DEFAULT_TIMEOUT = 900.0


class Command:
    def __init__(
        self,
        arguments: Sequence[str | Path],
        *,
        cwd: Path,
        env: Mapping[str, str],
        records: Path,
        provider: Path,
    ) -> None:
        """Starts the command. Its output goes to files in the new folder `records`."""
        records.mkdir(parents=True)
        self._records = records
        self._provider = provider.resolve()
        self._shown = " ".join(map(str, arguments))
        self._started = time.monotonic()
        with (records / "stdout").open("wb") as stdout, (records / "stderr").open("wb") as stderr:
            self._process = subprocess.Popen(
                arguments,
                cwd=cwd,
                env={**env, "TF_LOG_PATH": str(records / "log")} if _logs(env) else env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait(self, timeout: float = DEFAULT_TIMEOUT) -> Result:
        """Returns how the command ended, whether well or not."""
        try:
            returncode = self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(
                f"`{self._shown}` did not end within {timeout:.0f} s:\n{self.wait()}"
            ) from None
        seconds = time.monotonic() - self._started
        stdout, stderr, log = map(self._read, ("stdout", "stderr", "log"))
        return Result(returncode, stdout, stderr, log, seconds)

    def wait_for(self, text: str, timeout: float = 300) -> None:
        """Waits until the output or the captured log contains the text."""

        def seen() -> bool:
            running = self.running
            found = any(text in self._read(name) for name in ("stdout", "log"))
            assert found or running, f"`{self._shown}` ended without {text!r}:\n{self.wait()}"
            return found

        wait_until(seen, f"{text!r} from `{self._shown}`", timeout=timeout)

    def interrupt(self) -> None:
        """Presses Ctrl-C, which a terminal sends to the CLI and its plugins alike."""
        os.killpg(self._process.pid, signal.SIGINT)

    def kill(self) -> None:
        """Ends the CLI and all that it started, with no chance to save state."""
        if self.running:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait(30)

    def provider_pids(self) -> list[int]:
        """The provider processes that this very command started."""
        pids = []
        for entry in Path("/proc").glob("[0-9]*"):
            pid = int(entry.name)
            with suppress(OSError):  # Processes come and go during the scan.
                ours = os.getsid(pid) == self._process.pid
                if ours and (entry / "exe").readlink() == self._provider:
                    pids.append(pid)
        return pids

    def kill_provider(self) -> None:
        for pid in wait_until(self.provider_pids, "a provider process", timeout=30):
            os.kill(pid, signal.SIGKILL)

    def _read(self, name: str) -> str:
        file = self._records / name
        return file.read_text(errors="replace") if file.exists() else ""


def _logs(env: Mapping[str, str]) -> bool:
    return any(name.startswith("TF_LOG") for name in env)
