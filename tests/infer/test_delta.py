import gc

import pytest
from pyoxigraph import Literal, NamedNode

from kg.infer.measures.joins.links import measure_joins
from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change
from kg.model.delta import Delta, combined
from kg.rdf.vocabulary import KG, RDFS

NODE = NamedNode("urn:example:thing")
LABEL, SIZE = (NODE, RDFS.label, Literal("x")), (NODE, KG.size, Literal(1))


def test_a_delta_is_found_by_predicate_as_statements_come_and_go():
    delta = Delta([LABEL], [SIZE])
    assert (delta.added_with(RDFS.label, KG.size), delta.removed_with(KG.size)) == ([LABEL], [SIZE])
    delta = combined([delta, Delta([SIZE])])
    assert (delta.changed_with(KG.size), delta.removed_with(KG.size)) == ([SIZE], [])
    delta = combined([delta, Delta([], [LABEL])])
    assert (delta.added_with(RDFS.label), delta.changed_with(RDFS.label)) == ([], []), "it came and went unseen"


def test_a_label_on_anything_but_a_column_leaves_the_index_of_joins_alone(store, monkeypatch):
    monkeypatch.setattr(store.indexes.joins, "replace", lambda *_: pytest.fail("the index was written"))
    assert measure_joins(store.view(), Delta([LABEL]), store.indexes) == Change()


def test_the_cycle_collector_runs_again_after_a_commit_fails(store):
    with pytest.raises(ZeroDivisionError):
        store.writer.commit(SYSTEM_CALLER, lambda _: 1 / 0)
    assert gc.isenabled()
