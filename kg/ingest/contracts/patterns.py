"""Matches a contract's regular expressions, which the standard gives in JavaScript's dialect."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def matcher(pattern: str) -> Callable[["pa.Array"], "pa.Array"]:
    """Use RE2, which takes linear time, unless the pattern needs more, such as a lookahead. Raises `re.error`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        pc.match_substring_regex(pa.array([""]), pattern)
    except pa.ArrowInvalid:
        # Python's `$` would also match before a last line break.
        spelt = re.sub(r"\\.|\[(?:\\.|[^]\\])*+]?|(\$)", lambda found: r"\Z" if found[1] else found[0], pattern)
        search = re.compile(spelt, re.ASCII).search
        return lambda texts: pa.array(
            [None if text is None else bool(search(text)) for text in texts.to_pylist()], pa.bool_()
        )
    return lambda texts: pc.match_substring_regex(texts, pattern)
