"""Finds network file systems, which send no notification of what other machines write."""

import os
import re
from pathlib import Path

MOUNT_TABLE = Path("/proc/self/mounts")
_NETWORK = re.compile(r"nfs4?|cifs|smb3|afs|ceph|lustre|gpfs|beegfs|fuse\.(sshfs|s3fs|gcsfuse|rclone|glusterfs)")


def reaches_network(root: Path) -> bool:
    """Tell whether a root lies on a network file system, or has one mounted below it. Only Linux says so."""
    try:
        rows = [line.split(b" ") for line in MOUNT_TABLE.read_bytes().splitlines()]
    except OSError:
        return False
    types = {_unescaped(row[1]): os.fsdecode(row[2]) for row in rows}
    root = root.resolve()
    nearest = next((each for each in (root, *root.parents) if each in types), None)
    return any(_NETWORK.fullmatch(kind) for point, kind in types.items() if point == nearest or root in point.parents)


def _unescaped(point: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), point)))
