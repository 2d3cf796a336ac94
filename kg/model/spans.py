"""Reads spans of time as people write them in flags and settings."""

import re

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
HOW_TO_WRITE = "a number and one of s, m, h, d or w, such as 36h"


def span_seconds(text: str) -> float | None:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text)
    return float(found[1]) * SECONDS[found[2]] if found else None
