import re
from pathlib import Path

from pyoxigraph import Store

from kg.explore.reference import markdown, regions
from kg.rdf.vocabulary import KG, PREFIXES

DOCS = Path(__file__).parents[2] / "docs"
TERMS = {term.name: term for region in regions() for term in region.terms}


def test_the_reference_page_is_up_to_date():
    remedy = "run: python -m kg.explore.reference > docs/ontology.md"
    assert (DOCS / "ontology.md").read_text(encoding="utf-8") == markdown(regions()), remedy


def test_the_reference_holds_every_term_of_ours():
    assert {f"kg:{name}" for name in KG.__annotations__} <= set(TERMS)


def test_a_record_joins_a_declaration_with_its_alignments_and_unions():
    reads = TERMS["kg:readsFrom"]
    assert (reads.parents, reads.domain, reads.range) == (("prov:used",), ("kg:Operation",), ("kg:Object", "kg:Source"))
    assert (reads.single_valued, TERMS["kg:current"].single_valued) == (False, True)
    assert (TERMS["kg:JOIN"].kind, TERMS["kg:JOIN"].parents) == ("individual", ("kg:Operator",))


def test_the_model_page_names_only_declared_terms():
    named = set(re.findall(r"\b(?:kg|prov|sprov|provone|dcat|dct):\w+", (DOCS / "model.md").read_text("utf-8")))
    assert named
    assert named - set(TERMS) == set()


def test_the_query_on_the_model_page_reads_a_score():
    store = Store()
    store.load(path=Path(__file__).with_name("lake.ttl"))
    (query,) = re.findall(r"```sparql\n(.*?)```", (DOCS / "model.md").read_text("utf-8"), re.DOTALL)
    rows = [(row["other"].value, row["score"].value) for row in store.query(query, prefixes=PREFIXES)]
    assert rows == [("urn:example:totals", "0.6")]
