from hypothesis import example, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Quad, Store

from kg.backend.reading import canonical
from kg.rdf.vocabulary import XSD

spellings = st.from_regex(r"[-+]?[0-9]{1,22}(\.[0-9]{0,20})?|[0-9]{4}-[01][0-9]-[0-3][0-9]Z?", fullmatch=True)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(spellings)
@example("-0")
@example("0.0000000000001")
@example("999999999999999")
@example("9007199254740993")
def test_a_literal_is_spelt_as_oxigraph_gives_it_back(text):
    for kind in ("integer", "int", "decimal", "double", "date", "string"):
        literal, store = Literal(text, datatype=NamedNode(XSD.IRI + kind)), Store()
        store.add(Quad(XSD.string, XSD.string, literal))
        assert canonical(literal) == next(iter(store)).object
