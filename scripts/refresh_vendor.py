"""Copies the pinned browser builds and their licences out of their npm packages. Needs `npm`.

To upgrade one, change its version in pins.toml and run this. It stops at the checksum, and prints the new one.
"""

import hashlib
import re
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

VENDOR = Path(__file__).resolve().parents[1] / "kg/endpoint/web/static/vendor"


def unpacked(package: str, checksum: str, members: dict[str, str]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", package], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (archive,) = Path(folder).iterdir()
        if (found := hashlib.sha256(archive.read_bytes()).hexdigest()) != checksum:
            sys.exit(f"{package} has the checksum {found}, which is not the pinned one. Nothing was changed.")
        with tarfile.open(archive) as tar:
            return {name: tar.extractfile(f"package/{member}").read() for name, member in members.items()}


def edited(name: str, content: bytes, pattern: str, replacement: str) -> bytes:
    content, count = re.subn(pattern.encode(), replacement.encode(), content)
    if count != 1:
        sys.exit(f"The edit of {name} in pins.toml matches {count} times, and must match once. Nothing was changed.")
    return content


def refresh() -> None:
    files: dict[str, bytes] = {}
    for package, pin in tomllib.loads((VENDOR / "pins.toml").read_text(encoding="utf-8")).items():
        files |= unpacked(package, pin["sha256"], pin["files"])
        for name, edit in pin.get("edits", {}).items():
            files[name] = edited(name, files[name], **edit)
    for name, content in files.items():
        (VENDOR / name).parent.mkdir(exist_ok=True)
        (VENDOR / name).write_bytes(content)
    sums = (f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(files.items()))
    (VENDOR / "SHA256SUMS").write_text("".join(sums), encoding="utf-8")


if __name__ == "__main__":
    refresh()
