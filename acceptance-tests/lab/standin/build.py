"""Builds a stand-in release: `build.py k3s <tag> <out-file>`.

The result is a shell launcher followed by a zip archive, which Python runs as an application.
The same sources and tag always give the same bytes, so checksums hold between builds.
"""

import argparse
import hashlib
import io
import re
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
TAG = re.compile(r"v(\d+\.\d+\.\d+)\+k3s\d+")


def build(product: str, tag: str) -> bytes:
    match = TAG.fullmatch(tag)
    if not match:
        raise SystemExit(f"{tag} is not a release tag such as v1.34.3+k3s1")
    launcher = (SOURCE / "launcher.sh").read_text()
    commit = hashlib.sha256(tag.encode()).hexdigest()[:8]
    values = {"NAME": product, "TAG": tag, "COMMIT": commit, "KUBERNETES": match[1]}
    for key, value in values.items():
        launcher = launcher.replace(f"@{key}@", value)

    files = {f"supervisor/{p.name}": p.read_text() for p in (SOURCE / "supervisor").glob("*.py")}
    files["supervisor/release.txt"] = f"{product} {tag}"
    files["__main__.py"] = "from supervisor.cli import main\n\nmain()\n"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, text in sorted(files.items()):
            writer.writestr(zipfile.ZipInfo(name), text)
    return launcher.encode() + archive.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("product", choices=["k3s"])
    parser.add_argument("tag")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.write_bytes(build(arguments.product, arguments.tag))
    arguments.out.chmod(0o755)


if __name__ == "__main__":
    main()
