from pyoxigraph import NamedNode

from kg.model.change import Change, Claim, Origin
from kg.rdf.vocabulary import KG, PROV, RDFS


def test_a_column_has_its_domains_term_and_the_superclasses_loaded_later(lake):
    lake.add(":column kg:domain :town . :town kg:term :Town")
    lake.load(
        ":Town rdfs:subClassOf :Settlement . :Settlement rdfs:subClassOf :Place . :Place rdfs:subClassOf owl:Thing"
    )
    assert lake.holds(":column kg:term :Town, :Settlement, :Place")
    assert lake.lacks(":column kg:term owl:Thing . :Town rdfs:subClassOf :Place")
    lake.remove(":column kg:domain :town")
    assert not lake.store.view().has(NamedNode("urn:x:column"))


def test_axioms_cannot_bend_the_metamodel(lake):
    lake.add(
        ':a a kg:Dataset ; kg:path "a" ; kg:current :a1 ; kg:term :T . :b a kg:Dataset ; kg:current :b1',
        Origin.EXTRACTED,
    )
    lake.load(
        "kg:Dataset rdfs:subClassOf :Asset ; owl:sameAs :Thing . :Asset rdfs:subClassOf kg:Object . :Thing :note 1 ."
        "kg:path rdfs:subPropertyOf kg:checksum . :a owl:sameAs :b"
    )
    assert lake.holds(":a a :Asset ; kg:current :a1 . :b kg:term :T ; owl:sameAs :a ; kg:current :b1")
    assert lake.lacks(':a a kg:Object ; kg:checksum "a" . :b kg:current :a1 ; kg:path "a" . kg:Dataset :note 1')


def test_a_concluded_single_value_gives_way_and_returns(lake):
    lake.add(':name rdfs:subPropertyOf rdfs:label . rdfs:label rdfs:subPropertyOf :called . :a :name "one"')
    lake.add(':a rdfs:label "two"')
    assert lake.lacks(':a rdfs:label "one" ; :called "one"')
    lake.remove(':a rdfs:label "two"')
    assert lake.holds(':a rdfs:label "one" ; :called "one"')
    assert len(lake.store.view().values(NamedNode("urn:x:a"), RDFS.label)) == 1


def test_what_a_measure_claims_is_not_the_engines_to_retract(lake, monkeypatch, with_steps):
    measured = Change(add=[Claim(Origin.MEASURED, fact) for fact in lake.read(":a kg:term :Wide")])
    lake.add(":a kg:term :Narrow . :Narrow rdfs:subClassOf :Wide")
    with monkeypatch.context() as measuring:
        with_steps(lambda steps: [("test", lambda view, delta: measured), *steps], measuring)
        lake.add(":a :note 1")
    lake.remove(":a kg:term :Narrow")
    lake.store.writer.rebuild()
    assert lake.holds(":a kg:term :Wide")


def test_an_operation_makes_parents_and_co_parents_but_nothing_of_itself(lake):
    versions = ":a1 prov:specializationOf :a . :b1 prov:specializationOf :b . :b2 prov:specializationOf :b"
    lake.add(f"{versions} . :feed a kg:Source . :run kg:readsFrom :a1, :b1, :b2, :feed ; kg:writesTo :b2")
    assert lake.holds(
        ":b kg:upstream :a, :feed ; kg:coParent :a . :a kg:coParent :b . :b2 prov:wasDerivedFrom :a1, :b1"
    )
    assert lake.lacks(":b kg:upstream :b ; kg:coParent :b . :b2 prov:wasDerivedFrom :b2")
    lake.remove(":run kg:readsFrom :a1")
    assert lake.lacks(":b kg:upstream :a ; kg:coParent :a . :b2 prov:wasDerivedFrom :a1")


def test_a_wide_operation_costs_no_quadratic_triples(lake):
    def side(link, name, numbers):
        return " . ".join(f":run {link} :{name}{n}v . :{name}{n}v prov:specializationOf :{name}{n}" for n in numbers)

    def count(predicate):
        return len(lake.store.view().quads(None, predicate))

    lake.add(f"{side('kg:readsFrom', 'in', range(100))} . {side('kg:writesTo', 'out', [0])}")
    assert (count(KG.upstream), count(KG.coParent)) == (100, 0)
    lake.add(side("kg:writesTo", "out", range(1, 100)))
    assert count(KG.upstream) == count(NamedNode(PROV.IRI + "wasDerivedFrom")) == 0
    lake.remove(side("kg:writesTo", "out", range(2, 100)))
    assert count(KG.upstream) == 200


def test_sameness_is_explained_by_the_links_that_were_stated(lake):
    lake.add(':a owl:sameAs :b, "" . :b owl:sameAs :c . :c owl:sameAs :d . :other owl:sameAs ""')
    why = lake.store.explainer.explain(lake.store.view(), lake.read(":a owl:sameAs :d")[0])
    assert why.evidence == [f"<urn:x:{one}> owl:sameAs <urn:x:{other}>" for one, other in ("ab", "bc", "cd")]
    assert lake.lacks(":a owl:sameAs :other")
