"""What a CLI reported in its machine-readable output."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    summary: str
    detail: str
    address: str
    """The resource instance it is about, or empty."""
    code: str
    """The configuration that it points at, or empty."""

    @classmethod
    def parse(cls, raw: Json) -> "Diagnostic":
        code = raw.get("snippet", {}).get("code", "")
        return cls(
            raw["severity"], raw["summary"], raw.get("detail", ""), raw.get("address", ""), code
        )

    def __str__(self) -> str:
        parts = (f"{self.severity}: {self.summary}", self.address, self.code, self.detail)
        return "\n".join(filter(None, parts))


@dataclass(repr=False)
class Result:
    returncode: int
    stdout: str
    stderr: str
    log: str
    """What TF_LOG wrote, after `Workspace.capture_log`."""
    seconds: float

    @cached_property
    def messages(self) -> list[Json]:
        return parse_messages(self.stdout)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        raw = (m["diagnostic"] for m in self.messages if m["type"] == "diagnostic")
        return [Diagnostic.parse(diagnostic) for diagnostic in raw]

    @property
    def errors(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "error"]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "warning"]

    @property
    def error_text(self) -> str:
        return "\n\n".join(map(str, self.errors))

    @property
    def warning_text(self) -> str:
        return "\n\n".join(map(str, self.warnings))

    @property
    def actions(self) -> dict[str, str]:
        """Address to planned action: create, update, replace, delete, read, import or move."""
        changes = (m["change"] for m in self.messages if m["type"] == "planned_change")
        return {c["resource"]["addr"]: c["action"] for c in changes if c["action"] != "noop"}

    def __repr__(self) -> str:
        progress = [m["@message"] for m in self.messages if m["type"] != "diagnostic"]
        parts = [*(progress or [self.stdout]), *map(str, self.diagnostics), self.stderr]
        return "\n".join([f"exit code {self.returncode}", *filter(None, parts)])


@dataclass(repr=False)
class Plan(Result):
    show: Callable[[], Json] = field(kw_only=True)

    @property
    def empty(self) -> bool:
        """Whether no resource and no output would change."""
        return self.returncode == 0

    @cached_property
    def document(self) -> Json:
        """The saved plan, as `show -json` prints it."""
        return self.show()

    def change(self, address: str) -> Json:
        """One instance's `before`, `after`, `after_unknown` and so on."""
        changes: dict[str, Json] = {
            entry["address"]: entry["change"] for entry in self.document["resource_changes"]
        }
        return changes[address]

    def differences(self) -> list[str]:
        """The attributes that would change, for a person to read."""
        lines = []
        for address in self.actions:
            before, after = (self.change(address)[side] or {} for side in ("before", "after"))
            lines += [
                f"{address}.{key}: {before.get(key)!r:.200} -> {after.get(key, '(unknown)')!r:.200}"
                for key in sorted({*before, *after})
                if before.get(key) != after.get(key)
            ]
        return lines


def parse_messages(output: str) -> list[Json]:
    """Skips what is not a message, such as a line that is still being written."""
    messages = []
    for line in output.splitlines():
        with suppress(json.JSONDecodeError):
            if isinstance(message := json.loads(line), dict) and "@message" in message:
                messages.append(message)
    return messages
