import subprocess
import sys

import pytest
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

import kg
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Claim, Origin
from kg.model.graphs import SYSTEM
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import KG, PREFIXES
from kg.validate.effect import Effect
from kg.validate.graph import Stored
from kg.validate.validator import new_results

pytestmark = pytest.mark.slow
HEAD = "".join(f"@prefix {name}: <{iri}> . " for name, iri in {**PREFIXES, "": "urn:x:"}.items())


def statements(turtle):
    return [statement_in(quad) for quad in parse(HEAD + turtle, RdfFormat.TURTLE)]


@pytest.fixture
def push(store):
    def send(add="", remove="", origin=Origin.PUSHED, caller=SYSTEM_CALLER, **options):
        change = Change(*([Claim(origin, each) for each in statements(text)] for text in (add, remove)))
        return store.writer.commit(caller, lambda view: change, **options)

    return send


@pytest.fixture
def refused(push, store):
    def send(*texts, **options):
        generation = store.quads.generation
        with pytest.raises(kg.Invalid) as raised:
            push(*texts, **options)
        assert store.quads.generation == generation
        return raised.value

    return send


@pytest.fixture
def own_shapes(folder):
    def save(turtle):
        (folder.path / "shapes").mkdir(exist_ok=True)
        (folder.path / "shapes/ours.ttl").write_text("\ufeff" + HEAD + "\n" + turtle)

    return save


def test_a_refusal_names_the_node_the_fault_and_the_remedy(refused):
    error = refused(':fine a dcat:Dataset . :bad a kg:Object ; kg:size "large" .')
    assert error.cause.splitlines() == [
        "refused, nothing stored (1 violation)",
        '  <urn:x:bad>  needs one whole number, 0 or more and under 2^63, as kg:size (found kg:size "large")',
        "  write:  kg:size 12",
    ]
    assert [(each.focus, each.path, each.value) for each in error.violations] == [("<urn:x:bad>", "kg:size", '"large"')]


def test_a_date_that_does_not_exist_is_refused_and_free_text_is_not(refused, push):
    for link, value in [
        ("modified", '"2031-13-05T10:00:00Z"^^xsd:dateTime'),
        ("created", '"2031-02-29"^^xsd:date'),
        ("issued", '"2031-13-05"'),
        ("available", '"2031-04-31"'),
        ("modified", '"2031-02-29"'),
        ("modified", '"2100-02-29T10:00"'),
    ]:
        assert f"needs a date that exists as dct:{link}" in refused(f":a dct:{link} {value} .").cause
    push(':a dct:issued "2032-02-29"^^xsd:date, "2031"^^xsd:gYear, "2031-12-31", "spring 2031"@en, "2030-31", 2031 .')
    push(':a dct:created "2032-02-29", "2000-02-29", "1996-02-29" .')


def test_unknown_terms_get_a_suggestion(refused):
    assert "did you mean kg:Dataset?" in refused(":a a kg:Datset .").cause
    assert "did you mean kg:rowCount?" in refused(":a kg:rowcount 1 .").cause
    assert "only the store writes" in refused(':a kg:outranked "x" .').cause


def test_other_vocabularies_and_undescribed_links_are_welcome(push):
    text = """:a a dcat:Dataset, prov:Entity ; dct:title "A"@en, "Une"@fr ; :size "large" ; prov:generatedAtTime "x" .
        :b a kg:Dataset ; kg:upstream :a, :nowhere ; kg:owner :someone ; kg:facet :unknown ; kg:current :later ."""
    assert push(text).number == 1


def test_a_dry_run_judges_and_stores_nothing(push, refused, store):
    assert push(":a a kg:Dataset .", dry_run=True).added == 1
    assert not store.view().has(NamedNode("urn:x:a"))
    refused(":a kg:size -1 .", dry_run=True)


def test_literals_are_judged_as_they_were_written(push, refused):
    push(':a a kg:Object ; kg:size "5"^^xsd:long ; kg:quality 1 .')
    for value in ('"300"^^xsd:byte', '"1_0"^^xsd:integer', "1.5"):
        refused(f":a kg:rowCount {value} .")
    refused(':r a kg:Operation ; prov:startedAtTime "2030-01-01"^^xsd:dateTime .')


def test_the_resulting_state_is_judged(push, refused, store):
    push(":o a kg:Object ; kg:size 1 . :d a kg:Dataset ; kg:current :o .", origin=Origin.EXTRACTED)
    push(":o kg:size 2 .")
    refused(":o kg:size 3 .")
    push(":o kg:size 3 .", ":o kg:size 2 .")
    assert "kg:current" in refused("", ":o a kg:Object .", origin=Origin.EXTRACTED).cause
    push(':d kg:facet :f . :f kg:key "k" ; kg:value "v" .')
    assert "<urn:x:d>" in refused("", ':f kg:value "v" .').cause
    push("", ':d kg:facet :f . :f kg:key "k" ; kg:value "v" .')
    rival = Quad(NamedNode("urn:x:o"), KG.size, Literal(9), NamedNode("urn:x:graph"))
    with pytest.raises(kg.Invalid):
        store.writer.commit(SYSTEM_CALLER, lambda view: Change(add_quads=[rival]))


def test_subclasses_and_alignments_count(push, refused, own_shapes):
    push(":x a :Tag .")
    assert "<urn:x:x>" in refused(":Tag rdfs:subClassOf kg:Facet .").cause
    own_shapes(":S sh:targetClass :Job ; sh:property [ sh:path prov:used ; sh:minCount 1 ; sh:class prov:Entity ] .")
    push(":j a :Job ; kg:readsFrom :o . :o a kg:Object .")
    refused("", ":j kg:readsFrom :o .")
    refused("", ":o a kg:Object .")


def test_a_node_that_leaves_a_users_subclass_leaves_its_superclass_too(push, refused, own_shapes):
    own_shapes(":S sh:targetClass :Job ; sh:property [ sh:path :owner ; sh:minCount 1 ] .")
    push(":Nightly rdfs:subClassOf :Job . :Weekly rdfs:subClassOf :Job .")
    push(":j a :Nightly ; :owner :team . :k a :Nightly, :Weekly ; :owner :team .")
    push("", ":j a :Nightly ; :owner :team .")
    assert "<urn:x:k>" in refused("", ":k a :Nightly ; :owner :team .").cause


def test_an_old_fault_blocks_only_what_makes_it_worse(push, refused, store):
    push(':o a kg:Object ; kg:size "large" ; kg:format "a", "b" .', trusted=True)
    push(':o dct:description "a note" ; kg:rowCount 1 .')
    refused(':o kg:format "c" .')
    assert sorted(each.path for each in store.validator.audit(store.view())) == ["kg:format", "kg:size"]


def test_the_cost_follows_the_change_beside_a_hub(push, store):
    push(" ".join(f":g kg:member :d{n} . :d{n} kg:owner :team ." for n in range(1500)) + " :g a kg:Grouping .")
    view = store.view()
    stored = Stored(store.view())
    change = statements(':g kg:member :new ; rdfs:label "G" . :team a kg:Agent . :new kg:owner :team .')
    assert not list(new_results(view, store.validator.shapes(view), Effect(change, []), lambda *_: [], stored))
    assert 0 < stored.reads < 200


def test_own_shapes_apply_at_once_and_warnings_do_not_refuse(push, refused, own_shapes):
    shape = (
        ':S sh:targetClass kg:Dataset ; sh:property [ sh:path kg:owner ; sh:minCount 1 ; sh:message "no owner" %s ] .'
    )
    own_shapes(shape % "; sh:severity sh:Warning")
    assert push(":a a kg:Dataset .").warnings == ["<urn:x:a>  no owner"]
    own_shapes(shape % "")
    refused(":b a kg:DataCollection .")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (":S sh:targetClass", "line 2"),
        (":S sh:targetClass kg:Datset .", "did you mean kg:Dataset"),
        (":S sh:mincount 1 .", "did you mean sh:minCount"),
        (':S sh:targetClass :A ; sh:property [ sh:path :p ; sh:minCount "one" ] .', "whole number"),
    ],
)
def test_a_broken_shapes_file_is_named(push, own_shapes, text, named):
    own_shapes(text)
    with pytest.raises(kg.StoreError, match=rf"shapes/ours\.ttl.*{named}"):
        push(":a a :A .")


def test_sparql_constraints_see_the_whole_store_in_a_worker_that_can_be_stopped(push, refused, own_shapes, store):
    shape = """:S sh:targetClass :A ; sh:sparql [ sh:message "shares its id with {?other}" ;
            sh:select "SELECT $this ?other { %s }" ] ."""
    own_shapes(shape % "$this <urn:x:has>/<urn:x:id> ?id . ?other <urn:x:id> ?id ; a <urn:x:Taken>")
    push(":a a :A ; :has :part . :old a :Taken ; :id 1 .")
    assert "<urn:x:a>  shares its id with urn:x:old" in refused(":part :id 1 .").cause
    push(":part :id 1 .", trusted=True)
    push(':a rdfs:label "a note" .')
    assert [each.focus for each in store.validator.audit(store.view())] == ["<urn:x:a>"]
    own_shapes(shape % "$this")
    with pytest.raises(kg.StoreError, match=r"shapes/ours\.ttl"):
        push(":b a :A .")
    store.folder.settings.write_text("[query]\ntimeout = 0.5\n")
    own_shapes(shape % "?a ?b ?c . ?d ?e ?f . ?g ?h ?other FILTER(?other = $this && ?a = ?h)")
    with pytest.raises(kg.LimitExceeded):
        push(":b a :A .")


def test_a_pattern_that_runs_away_is_stopped(push, own_shapes, monkeypatch):
    monkeypatch.setattr("kg.validate.constraints.PATTERN_SECONDS", 0.2)
    own_shapes(':S sh:targetObjectsOf :code ; sh:pattern "^(a|aa)+$" .')
    with pytest.raises(kg.LimitExceeded, match=r"sh:pattern .*a\|aa"):
        push(f':a :code "{"a" * 80}b" .')
    assert push(':a :code "aaa" .').number == 1


def test_recursive_shapes_and_own_components_go_to_pyshacl(push, refused, own_shapes):
    own_shapes("""
        :Part sh:targetClass :A ; sh:property [ sh:path :name ; sh:minCount 1 ], [ sh:path :within ; sh:node :Part ] .
        :Even a sh:ConstraintComponent ; sh:parameter [ sh:path <urn:x:p#even> ] ;
            sh:validator [ a sh:SPARQLAskValidator ; sh:ask "ASK { FILTER(FLOOR($value / 2) * 2 = $value) }" ] .
        [] sh:targetSubjectsOf :wheels ; sh:property [ sh:path :wheels ; <urn:x:p#even> true ] .""")
    push(':a a :A ; :name "a" ; :within :b ; :wheels 4 . :b :name "b" .')
    assert "<urn:x:a>" in refused("", ':b :name "b" .').cause
    refused(":a :wheels 3 .")
    push(":old a :A .", trusted=True)
    push(':old rdfs:label "a note" .')


def test_a_refusal_reveals_nothing_that_the_caller_may_not_read(push, refused, own_shapes, store):
    store.write([Quad(NamedNode("urn:kg:catalog:hr"), KG.directory, NamedNode("s3://lake/hr"), SYSTEM)], [])
    push("<s3://lake/hr/layoffs> kg:upstream :plain .")
    guest = Caller("guest", reads=frozenset({"default"}), writes=frozenset({"default"}))
    assert "layoffs" in refused(":plain a kg:Agent .").cause
    error = refused(":plain a kg:Agent . :own kg:size -1 .", caller=guest)
    assert "layoffs" not in f"{error.cause} {error.violations} {error.report}"
    assert "may not read" in error.cause
    assert "<urn:x:own>" in error.cause


def test_a_valid_push_does_not_load_rdflib(folder):
    program = """import sys
from pyoxigraph import RdfFormat, parse
from kg.model.change import Change
from kg.store.folder import StoreFolder
from kg.model.caller import SYSTEM_CALLER
from kg.services import Services
quads = list(parse(sys.argv[2], RdfFormat.TRIG))
assert Services(StoreFolder(sys.argv[1])).writer.commit(SYSTEM_CALLER, lambda view: Change(add_quads=quads)).added
assert "rdflib" not in sys.modules"""
    text = ':g { :r a kg:Operation ; kg:cpuTime 1.5 ; prov:endedAtTime "2030-01-01T10:00:00Z"^^xsd:dateTime }'
    subprocess.run([sys.executable, "-c", program, folder.path, HEAD + text], check=True)


def test_one_fault_is_found_in_a_large_removal(push, refused, own_shapes):
    own_shapes(":S sh:targetClass :Job ; sh:property [ sh:path :owner ; sh:minCount 1 ] .")
    owners = " ".join(f":j{n} :owner :team ." for n in range(250))
    push(f"{owners} :Nightly rdfs:subClassOf :Job . :j7 a :Nightly .")
    assert "<urn:x:j7>" in refused("", owners).cause


@pytest.mark.parametrize("imported", ["<https://shapes.example/jobs/>", "<common/job%20rules.ttl>"])
def test_an_import_of_shapes_is_local_or_refused(push, refused, own_shapes, folder, imported):
    own_shapes(f"<> owl:imports {imported}, sh:, <https://w3id.org/lake-kg> .")
    with pytest.raises(kg.KgError, match=r"ours.ttl.*it imports <.*save that file there"):
        push(":j a :Job .")
    (folder.path / "shapes/common").mkdir()
    (folder.path / "shapes/common/job rules.ttl").write_text(
        f"{HEAD} <https://shapes.example/jobs> a owl:Ontology ."
        ":S sh:targetClass :Job ; sh:property [ sh:path :owner ; sh:minCount 1 ] ."
    )
    assert "<urn:x:j>" in refused(":j a :Job .").cause
    push(":j a :Job ; :owner :team .")


def test_users_subproperties_and_inverses_count_as_their_subclasses_do(push, refused, own_shapes):
    own_shapes(":S sh:targetClass :Job ; sh:property [ sh:path :owner ; sh:minCount 1 ; sh:maxCount 1 ] .")
    push(":lead rdfs:subPropertyOf :owner . :leads owl:inverseOf :lead .")
    push(":j a :Job ; :lead :team . :k a :Job . :team :leads :k .")
    assert "<urn:x:j>" in refused(":j :lead :other .").cause
    assert "<urn:x:k>" in refused("", ":team :leads :k .").cause
    push(":j :owner :team .", ":j :lead :team .")
