"""A flat apt repository of tiny packages, for tests that install something on a host."""

import hashlib
import io
import tarfile
from pathlib import Path

# Packages in the image declare conflicts with early versions of the real open-iscsi.
VERSION = "99"

ISCSID_UNIT = """\
[Service]
ExecStart=/bin/sleep infinity

[Install]
WantedBy=multi-user.target
"""

# Package name to its files. None of them does anything; tests look for the files.
PACKAGES = {
    "open-iscsi": {
        "usr/sbin/iscsiadm": "#!/bin/sh\necho 'iscsiadm (lab placeholder)'\n",
        "lib/systemd/system/iscsid.service": ISCSID_UNIT,
    },
    "lab-hello": {"usr/bin/lab-hello": "#!/bin/sh\necho hello\n"},
    "nvidia-container-toolkit": {"usr/bin/nvidia-container-runtime": '#!/bin/sh\nexec runc "$@"\n'},
}


def publish_packages(folder: Path) -> None:
    folder.mkdir()
    index = []
    for name, files in PACKAGES.items():
        control = (
            f"Package: {name}\nVersion: {VERSION}\nArchitecture: all\n"
            "Maintainer: Lab <lab@example.invalid>\nDescription: placeholder for tests\n"
        )
        package = _deb(control, files)
        filename = f"{name}_{VERSION}_all.deb"
        (folder / filename).write_bytes(package)
        index.append(
            f"{control}Filename: ./{filename}\nSize: {len(package)}\n"
            f"SHA256: {hashlib.sha256(package).hexdigest()}\n"
        )
    (folder / "Packages").write_text("\n".join(index))


def _deb(control: str, files: dict[str, str]) -> bytes:
    """Writes the `ar` archive itself, since the workstation may have no dpkg."""
    members = {
        "debian-binary": b"2.0\n",
        "control.tar": _tar({"control": control}),
        "data.tar": _tar(files),
    }
    archive = b"!<arch>\n"
    for name, content in members.items():
        header = f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n"
        archive += header.encode() + content
    return archive


def _tar(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"./{path}")
            entry.size = len(text.encode())
            entry.mode = 0o755 if text.startswith("#!") else 0o644
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()
