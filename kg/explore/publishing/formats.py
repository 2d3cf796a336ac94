"""Writes a selection in one of the formats that it can be published in."""

from typing import IO

import msgspec
from pyoxigraph import RdfFormat, serialize

from kg.api.maintenance import ExportFormat
from kg.explore.publishing.croissant import croissant
from kg.explore.publishing.dcat import dcat_catalog
from kg.explore.publishing.dcat_ap import AP_PREFIXES, dcat_ap_catalog
from kg.explore.publishing.schema_org import schema_org
from kg.explore.publishing.selection import Selection

_TURTLE = {"dcat": dcat_catalog, "dcat-ap": dcat_ap_catalog}
_JSON_LD = {"croissant": croissant, "schema-org": schema_org}


def publish(chosen: Selection, format: ExportFormat, output: IO[bytes]) -> None:
    if format in _TURTLE:
        serialize(_TURTLE[format](chosen), output, RdfFormat.TURTLE, prefixes=AP_PREFIXES)
    else:
        output.write(msgspec.json.format(msgspec.json.encode(_JSON_LD[format](chosen))) + b"\n")
