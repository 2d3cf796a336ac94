"""Tells this machine from others."""

from functools import lru_cache
from ipaddress import ip_address


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
