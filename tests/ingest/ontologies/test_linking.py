import json

import pytest

import kg
from kg.rdf.vocabulary import PREFIXES

HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in (PREFIXES | {"": "https://zoo.example/"}).items())
ZOO = """
:Cod a owl:Class ; rdfs:label "cod" ; rdfs:subClassOf :Fish ; owl:equivalentClass :Gadus .
:Fish a owl:Class ; rdfs:subClassOf :Animal . :Animal a owl:Class .
:finCount a owl:DatatypeProperty ; rdfs:subPropertyOf :count . :count rdfs:subPropertyOf :measure .
"""
ZOO_IRI = "https://zoo.example/"


@pytest.fixture
def lake(client, write, monkeypatch, tmp_path):
    """A store with one table, on a machine without Java."""
    client.crawl(write({"fish.csv": "kind,fins\ncod,7\n"}), jobs=1)
    monkeypatch.setenv("PATH", str(tmp_path))
    return client


def holds(lake, pattern):
    return bool(lake.query(f"PREFIX : <{ZOO_IRI}> ASK {{ {pattern} }}"))


def test_alignments_apply_to_the_data_until_they_are_retracted(lake):
    axioms = "kg:Dataset rdfs:subClassOf :Asset . :bytes owl:equivalentProperty kg:size ."
    lake.push(HEAD + axioms + "kg:rowCount owl:equivalentProperty :rows . kg:path rdfs:subPropertyOf :at .", name="a")
    assert holds(lake, '?d a :Asset ; :at "fish.csv" ; kg:current [ :bytes 16 ; :rows 1 ]')
    lake.push(b"", name="a", retract=True)
    assert not holds(lake, "{ ?d a :Asset } UNION { ?d :bytes|:rows|:at ?value }")


def test_axioms_that_change_our_terms_or_empty_a_class_are_refused(lake):
    lake.push(HEAD + "kg:Dataset rdfs:subClassOf :Asset . :Survey rdfs:subClassOf kg:Dataset .")
    for text in (
        "kg:Source rdfs:subClassOf kg:Dataset .",
        "kg:Source rdfs:subClassOf :Origin . :Origin rdfs:subClassOf kg:Dataset .",
        ":Asset rdfs:subClassOf kg:Source .",
        "kg:Dataset rdfs:subClassOf [ a owl:Restriction ; owl:onProperty kg:owner ; owl:minCardinality 1 ] .",
        "kg:Dataset rdfs:subClassOf owl:Nothing .",
        "kg:similarTo rdfs:subPropertyOf owl:sameAs .",
        ":n owl:equivalentProperty kg:size, kg:rowCount .",
        "kg:size rdfs:range xsd:string .",
    ):
        with pytest.raises(kg.Forbidden, match=r"redefine|narrow"):
            lake.push(HEAD + text)
    for text in (
        ":Survey rdfs:subClassOf kg:Operation .",
        ":Survey rdfs:subClassOf prov:Activity .",
        ":Poll owl:equivalentClass [ owl:intersectionOf ( :Survey kg:Schema ) ] .",
        "kg:Dataset rdfs:subClassOf prov:Activity .",
        ":Survey owl:disjointWith :Asset .",
        ":Cod rdfs:subClassOf :Fish, :Bird . [] a owl:AllDisjointClasses ; owl:members ( :Fish :Bird ) .",
    ):
        with pytest.raises(kg.Invalid, match="disjoint"):
            lake.push(HEAD + text)


def test_published_vocabularies_that_disagree_still_load(lake):
    lake.push(HEAD + "dbo:Inn rdfs:subClassOf dbo:Site . dbo:Site owl:disjointWith dbo:Firm .")
    (warning,) = lake.push(HEAD + "schema:Inn owl:equivalentClass dbo:Inn ; rdfs:subClassOf dbo:Firm .").warnings
    assert "disagree" in warning


def test_search_follows_superproperties_and_a_profile_folds_them_away(lake, serve):
    lake.push(HEAD + ZOO, graph="urn:zoo")
    lake.tag("fish.csv", terms=[ZOO_IRI + "Cod", ZOO_IRI + "Fish"])
    lake.tag("fish.csv", column="fins", terms=[ZOO_IRI + "finCount"])
    assert len(lake.search(f"term:{ZOO_IRI}measure")) == 1
    assert holds(lake, "?d kg:term :Animal ; kg:column/kg:term :measure")
    profile = lake.show("fish.csv")
    assert profile.terms == [ZOO_IRI + "Cod", ZOO_IRI + "Fish"]
    assert profile.implied_terms == [ZOO_IRI + "Animal", ZOO_IRI + "Gadus"]
    assert profile.columns[1].terms == [ZOO_IRI + "finCount"]
    lake.close()
    assert "2 implied terms" in serve().get("/dataset", params={"iri": profile.iri}).text


def test_the_term_of_a_domain_is_shown_and_its_equivalents_are_not(lake):
    domain = ':species a kg:Domain ; rdfs:label "species" ; kg:term :Gadus .'
    lake.push(HEAD + ZOO + domain + ":Gadus a owl:Class .")
    lake.tag("fish.csv", column="kind", domain=ZOO_IRI + "species")
    assert lake.show("fish.csv").columns[0].terms == [ZOO_IRI + "Gadus"]


def test_known_prefixes_expand_and_whole_iris_stay(lake):
    whole = ["doi:10.1000/182", "mailto:a@zoo.example", "s3://zoo/terms", "urn:x:a", "geo:45.7,4.8"]
    assert lake.tag("fish.csv", terms=["dbr:Lyon", "wd:Q456", "wdt:P31", *whole]).warnings == []
    expanded = [PREFIXES["dbr"] + "Lyon", PREFIXES["wd"] + "Q456", PREFIXES["wdt"] + "P31"]
    assert lake.show("fish.csv").terms == sorted(whole + expanded)


def test_an_unknown_prefix_is_refused_wherever_a_term_is_typed(lake):
    context = {"term": {"@id": PREFIXES["kg"] + "term", "@type": "@id"}}
    for attempt in (
        lambda: lake.tag("fish.csv", terms=["dbx:Lyon"]),
        lambda: lake.tag("fish.csv", column="kind", domain="dbx:Lyon"),
        lambda: lake.search("term:dbx:Lyon"),
        lambda: lake.fetch_term("dbx:Lyon"),
        lambda: lake.why("fish.csv", "dbx:Lyon"),
        lambda: lake.query("datasets-about", term="dbx:Lyon"),
        lambda: lake.push(json.dumps({"@context": context, "@id": "urn:x:a", "term": "dbx:Lyon"})),
    ):
        with pytest.raises(kg.BadInput, match="prefix 'dbx'"):
            attempt()


def test_a_well_known_prefix_in_angle_brackets_is_refused(lake):
    for attempt in (
        lambda: lake.push(f"{HEAD} <urn:x:a> kg:term <wd:Q456> ."),
        lambda: lake.update("INSERT DATA { <urn:x:a> kg:term <wd:Q456> }"),
    ):
        with pytest.raises(kg.Invalid, match=f"kg:term <{PREFIXES['wd']}Q456>"):
            attempt()


def test_a_term_that_was_stored_as_spelt_can_be_found_and_removed(lake, monkeypatch):
    iri = lake.show("fish.csv").iri
    with monkeypatch.context() as unchecked:
        unchecked.setattr("kg.validate.validator._unexpanded_terms", lambda *_: ())
        assert len(lake.push(f"{HEAD} <{iri}> kg:term <dbr:Lyon>, <dbx:Lyon> .").warnings) == 2
    assert len(lake.search("term:dbx:Lyon")) == 1
    assert lake.tag("fish.csv", remove_terms=["dbr:Lyon", "dbx:Lyon"]).removed == 2


def test_a_term_that_its_loaded_vocabulary_lacks_gets_a_suggestion(lake):
    assert lake.tag("fish.csv", terms=[ZOO_IRI + "Eel", "schema:Fsh", "prov:Bundle"]).warnings == []
    lake.push(HEAD + ZOO + 'foaf:Person a owl:Class ; rdfs:label "person" .', graph="urn:zoo")
    assert lake.tag("fish.csv", terms=[ZOO_IRI + "Fish", ZOO_IRI + "measure", "foaf:Agent"]).warnings == []
    (warning,) = lake.tag("fish.csv", terms=[ZOO_IRI + "Anmal"]).warnings
    assert f"did you mean <{ZOO_IRI}Animal>?" in warning
    (warning,) = lake.push(HEAD + "<urn:x:a> kg:term :Zebu .").warnings
    assert "has no term" in warning


def test_axioms_are_applied_to_data_and_not_to_vocabularies(lake):
    axioms = """:Kind owl:equivalentClass owl:Class ; rdfs:subClassOf :Thing . :note rdfs:subPropertyOf :text .
        :Fish :note "swims" . :nemo a :Cod . schema:Monday a :Cod ."""
    lake.push(HEAD + axioms)
    assert holds(lake, ":Fish :text ?text")
    lake.push(HEAD + ZOO, name="zoo")
    assert holds(lake, ":nemo a :Animal")
    assert not holds(lake, "{ ?term a :Thing } UNION { :Fish :text ?text } UNION { schema:Monday a :Fish }")
    lake.push(b"", name="zoo", retract=True)
    assert holds(lake, ":Fish :text ?text")


def test_a_web_page_or_a_bare_prefix_is_told_from_a_term(lake):
    for typed, advice in [
        ("https://dbpedia.org/page/Cod", "the term is dbr:Cod"),
        ("https://www.wikidata.org/wiki/Q199788", "the term is wd:Q199788"),
        ("dbo:", "is a whole vocabulary"),
    ]:
        (warning,) = lake.tag("fish.csv", terms=[typed]).warnings
        assert advice in warning
    with pytest.raises(kg.BadInput, match="Did you mean dbr:Cod or dbo:Cod"):
        lake.tag("fish.csv", terms=["dbpedia:Cod"])
