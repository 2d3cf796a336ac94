"""The bands of a picture as columns, under names that the built-in band Domains know."""

import re
from collections.abc import Sequence

_KNOWN = {
    **{colour: colour for colour in ("red", "green", "blue", "alpha", "gray", "palette", "infrared")},
    **dict.fromkeys(("nir", "swir", "ir", "near infrared"), "infrared"),
    "grey": "gray",
}


def band_names(meanings: Sequence[str]) -> list[str]:
    """`red_band` for a band that is said to be red; `raster_band_2` for a second band of no known colour."""
    names: list[str] = []
    for number, meaning in enumerate(meanings, 1):
        colour = _KNOWN.get(re.sub(r"[\W_\d]+|band", " ", meaning.lower()).strip())
        name = f"{colour}_band" if colour else f"raster_band_{number}"
        names.append(f"{name}_{number}" if name in names else name)
    return names
