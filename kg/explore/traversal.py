"""Follows links to any depth."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Node = TypeVar("Node")


def reachable(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """List the starts and all that they lead to, each once: breadth first, and a node's neighbours by name."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        fresh = set(neighbours(node)) - seen
        seen |= fresh
        found += sorted(fresh, key=str)
    return found
