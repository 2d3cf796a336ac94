import pyoxigraph
import pytest

from kg.backend.sparql_text import syntax_error


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SELECT * { ?s shop:price ?o }", "the prefix shop: is not declared"),
        ("PREFIX a: <urn:a>\nASK { ?s a:b/shop:c ?o }", "the prefix shop: is not declared"),
        ("ASK { ?s ?p :x}", "the prefix : is not declared"),
        ("SELEC ?x {}", "expected SELECT, ASK"),
    ],
)
def test_a_common_slip_is_named(text, said):
    with pytest.raises(SyntaxError) as raised:
        pyoxigraph.Store().query(text)
    assert said in str(syntax_error(text, raised.value))
