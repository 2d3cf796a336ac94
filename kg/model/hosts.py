"""Tells this machine from others, and the hosts that may be called from the rest."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_allowed(url: str, allowed: Sequence[str]) -> bool:
    """Tell whether an HTTP URL points to one of the hosts, each written `host` (any port) or `host:port`."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return False
    # Parsers disagree on where the host of `a@b` or `a\\b` is, so those are never allowed.
    if parts.scheme not in ("http", "https") or not parts.hostname or {"@", "\\"} & set(parts.netloc):
        return False
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return not {host, f"{host}:{port}"}.isdisjoint(entry.lower() for entry in allowed)
