"""PROV-JSON, PROV-XML and PROV-N, which the `prov` package turns into PROV-O."""

import io
import re
import warnings

from pyoxigraph import Quad, RdfFormat, parse

from kg.ingest.rdf import limits
from kg.ingest.rdf.json_ld import load_json
from kg.ingest.rdf.reading import Text
from kg.model.errors import KgError

_XSD_DECLARATION = re.compile(r"(?m)^[ \t]*prefix[ \t]+xsd[ \t]+<http://www\.w3\.org/2001/XMLSchema>")


def read_prov_json(text: Text) -> list[Quad]:
    load_json(text)
    return _convert(text, "json", "PROV-JSON")


def read_prov_xml(text: Text) -> list[Quad]:
    limits.check_xml(text.content, text.settings.push.max_mb)
    return _convert(text, "xml", "PROV-XML")


def read_prov_n(text: Text) -> list[Quad]:
    # Many tools declare `xsd` without its "#", which `prov` refuses. It is predeclared, so the line can go.
    text.content = _XSD_DECLARATION.sub(lambda found: " " * len(found[0]), text.content)
    return _convert(text, "provn", "PROV-N")


def _convert(text: Text, serializer: str, syntax: str) -> list[Quad]:
    from prov.model import ProvDocument

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            document = ProvDocument.deserialize(io.BytesIO(text.content.encode()), format=serializer)
            trig = document.serialize(format="rdf", rdf_format="trig")
        quads = list(parse(trig, RdfFormat.TRIG, base_iri=text.base))
    except KgError:
        raise
    except Exception as error:  # `prov` lets through whatever its parsers and rdflib raise
        raise limits.syntax_error(syntax, None, str(error) or type(error).__name__) from error
    text.warnings += [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    return quads
