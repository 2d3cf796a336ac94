import json
import random

import pytest
from prov.model import ProvDocument
from pyoxigraph import DefaultGraph, RdfFormat, parse

from kg.ingest.rdf.documents import parse_document
from kg.ingest.rdf.json_ld import CONTEXT_IRI
from kg.ingest.rdf.pushed import normalize_iris
from kg.ingest.rdf.skolem import skolemise
from kg.model.errors import BadInput, TooLarge, UnsupportedFormat
from kg.model.settings import NetworkSettings, PushSettings, Settings
from kg.rdf import iris

RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:">\n{}\n</rdf:RDF>'
PROV_JSON = '{"entity": {"x:fine": {}},\n%s,\n"prefix": {"x": "https://example.org/"}}'
PROV_XML = """<p:document xmlns:p="http://www.w3.org/ns/prov#" xmlns:x="https://example.org/"><p:entity p:id="x:é"/>
{}<p:entity p:id="x:fine"/></p:document>"""
PROV_N = "document prefix x <https://example.org/>\n{}\nendDocument"
SAME = {
    "turtle": '@prefix x: <urn:x:> . x:a x:p "é"@en-GB .',
    "trig": '{ <urn:x:a> <urn:x:p> "é"@en-GB }',
    "n-triples": '<urn:x:a> <urn:x:p> "é"@en-GB .',
    "rdf/xml": RDF_XML.format('<rdf:Description rdf:about="urn:x:a"><x:p xml:lang="en-GB">é</x:p></rdf:Description>'),
    "json-ld": '[{"@id": "urn:x:a", "urn:x:p": {"@value": "é", "@language": "en-GB"}}]',
}


def read(content, media_type=None, *, name=None, base=None, settings=None):
    content = json.dumps(content) if isinstance(content, dict) else content
    content = content.encode() if isinstance(content, str) else content
    return parse_document(content, media_type, name=name, base=base, settings=settings or Settings())


def lines(document):
    return sorted(map(str, document.quads))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.ttl", "a.json", "a.rdf", "a.nq", None])
@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_neither_extension_nor_byte_order_mark_changes_the_reading(text, name, encoding):
    assert lines(read(text.encode(encoding), name=name)) == ['<urn:x:a> <urn:x:p> "é"@en-gb']


def test_n_quads_keep_their_graph_under_any_name():
    assert lines(read("<urn:a> <urn:p> <urn:b> <urn:g> .", name="a.ttl")) == ["<urn:a> <urn:p> <urn:b> <urn:g>"]


def test_xml_is_read_in_its_declared_encoding_and_may_abbreviate():
    head = '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE rdf:RDF [<!ENTITY x "urn:x:">]>'
    text = head + RDF_XML.format('<rdf:Description rdf:about="&x;a" x:p="é"/>')
    assert lines(read(text.encode("latin-1"))) == ['<urn:x:a> <urn:x:p> "é"']


def test_an_empty_language_cancels_the_inherited_one():
    inner = """<x:p>a</x:p><x:q xml:lang="">b</x:q><x:r xml:lang=''>say xml:lang=''</x:r>"""
    text = RDF_XML.format(f'<rdf:Description rdf:about="urn:x:a" xml:lang="en">{inner}</rdf:Description>')
    assert [line.split(" ", 2)[2] for line in lines(read(text.encode()))] == ['"a"@en', '"b"', "\"say xml:lang=''\""]


@pytest.mark.parametrize("entities", ['<!ENTITY a "x"><!ENTITY b "&a;&a;">', '<!ENTITY b SYSTEM "other.xml">'])
def test_nested_and_external_entities_are_refused(entities):
    with pytest.raises(BadInput, match="entity 'b'"):
        read(f"<!DOCTYPE rdf:RDF [{entities}]>" + RDF_XML.format(""))


def test_the_three_prov_formats_give_the_same_quads():
    document = ProvDocument()
    document.add_namespace("x", "https://example.org/")
    document.used(document.activity("x:run"), document.entity("x:data"), "2024-01-01T00:00:00")
    first, *others = (read(document.serialize(format=kind)) for kind in ("json", "xml", "provn"))
    assert any("prov#Usage" in line for line in lines(first))
    assert {quad.graph_name for quad in first.quads} == {DefaultGraph()}
    assert [lines(other) for other in others] == [lines(first)] * 2


def test_relative_iris_resolve_against_the_base_or_warn():
    assert lines(read("<a.csv> <urn:p> 1 .", base="file:///lake/notes.ttl"))[0].startswith("<file:///lake/a.csv>")
    assert "no base" in read("<a.csv> <urn:p> 1 .").warnings[0]


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("<urn:a> <urn:p> 1 .\n<urn:a> x:p 1 .", "line 2, column 9"),
        ('{"@id": "urn:a",\n "urn:p": }', "line 2, column 11"),
        (RDF_XML.format("<x:A></x:B>"), "line 2, column 8"),
        (RDF_XML.format('  <x:A rdf:about="urn:a b"/>'), "line 2, column 3"),
        ("document\n entity(x:a)\nendDocument", "line 2, column 9"),
        (b'<urn:a> <urn:p>\n "\xe9" .', "line 2, column 3"),
        ('{"urn:p":\n {"@id": "urn:a b", "urn:p": 1}}', "line 2, column 11"),
        ('{"@id": "urn:a", "urn:p": {"@value": "a",\n "@language": "e n"}}', "line 2, column 16"),
        ('{"@id": "urn:a", "urn:p": [{"@id": "urn:b"},\n {"@id": 5}], "urn:q": 1}', "line 2, column 3"),
        ('{"p": 1,\n "kind": 5, "p": 2, "@context": {"kind": "@type", "p": "urn:p"}}', "line 2, column 2"),
        ('{"@context": {"a": "urn:a",\n "b": {"@id": 5}}, "a": 1}', "line 2, column 8"),
        (PROV_JSON % '"activity": {"x:run": {"prov:startTime": "then"}}', "line 2, column 24"),
        (PROV_XML.format(' <p:entity p:id="y:a"/>'), "line 2, column 2: <"),
        (PROV_JSON % '"hadMember": {"_:m": {"prov:entity": "x:a"}}', "line 2, .* requires a value"),
        (PROV_XML.format('<p:hadMember><p:entity p:ref="x:a"/></p:hadMember>'), "line 2, .* requires a value"),
    ],
)
def test_a_fault_is_placed_by_line_and_column(text, where):
    with pytest.raises(BadInput, match=where):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "<urn:a> <urn:p> " + "<<( <urn:a> <urn:p> " * 40_000,
        '{"urn:p":' * 20_000,
        RDF_XML.format("<x:A><x:p>" * 20_000),
    ],
    ids=["turtle", "json", "xml"],
)
def test_deep_nesting_is_refused_before_parsing(text):
    with pytest.raises(TooLarge, match="64 levels"):
        read(text)


def test_brackets_in_text_and_comments_are_not_nesting():
    many = "[(" * 100
    assert len(read(f'# {many}\n<urn:a> <urn:p> \'{many}\', """ " {many}""" .').quads) == 2


def test_size_media_type_and_rdf_version_are_limited():
    with pytest.raises(TooLarge, match="1 MB"):
        read(" " * (2 << 20), settings=Settings(push=PushSettings(max_mb=1)))
    with pytest.raises(UnsupportedFormat):
        read("a,b", "text/csv")
    with pytest.raises(BadInput, match="triple terms"):
        read("<urn:a> <urn:p> <<( <urn:a> <urn:p> 1 )>> .")


def test_what_json_ld_would_drop_is_reported():
    document = read({"@context": CONTEXT_IRI, "id": "urn:a", "quality": 0.5, "colour": "red", "@Type": "Object"})
    assert [quad.object.value for quad in document.quads] == ["0.50"]
    assert [warning.split("'")[1] for warning in document.warnings] == ["@Type", "colour"]
    with pytest.raises(BadInput, match="nothing in this JSON is mapped"):
        read({"name": "no context"})


def test_a_slip_in_one_of_our_names_gets_a_suggestion():
    document = read({"@context": CONTEXT_IRI, "id": "urn:a", "type": "Datset", "descripton": "a"})
    assert [warning.partition("; ")[2] for warning in document.warnings[:2]] == [
        "did you mean 'description'?",
        "did you mean 'Dataset'?",
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PROV_N.format("entity(x:a) x:own(x:a)"), "extensibility expression dropped"),
        (PROV_JSON % '"used": {"_:u": {"prov:activity": "x:run"}}', "names one party"),
        (PROV_JSON % '"alternateOf": {"x:id": {"prov:alternate1": "x:a", "prov:alternate2": "x:b"}}', "x:id"),
    ],
)
def test_what_prov_o_cannot_say_is_reported(text, said):
    assert said in read(text).warnings[0]


def test_our_context_resolves_at_the_servers_own_name(serve):
    http, document = serve(), {"@context": "https://lake.localhost/context.jsonld", "id": "urn:x:a", "name": "A"}
    assert "is not allowed" in http.post("/api/push", json=document).text
    assert http.post("/api/push", json=document, headers={"Host": "lake.localhost"}).json()["added"] == 1
    assert http.put("/store/notes", json=document, headers={"Host": "lake.localhost"}).json()["added"] == 1


def test_a_schema_org_link_may_be_given_in_words():
    document = read({"@context": "http://schema.org", "@graph": [{"id": "urn:a", "license": "CC BY", "url": "urn:b"}]})
    assert lines(document) == [
        '<urn:a> <https://schema.org/license> "CC BY"',
        "<urn:a> <https://schema.org/url> <urn:b>",
    ]


def test_a_remote_context_needs_a_file_or_an_allowed_host(tmp_path, serve):
    url = str(serve().base_url.join("/context.jsonld"))
    document = {"@context": "https://example.org/context", "@id": "urn:a", "size": "big"}
    with pytest.raises(BadInput, match=r"https://example\.org/context is not allowed"):
        read(document)
    (file := tmp_path / "context.json").write_text('{"@context": {"size": "urn:x:size"}}')
    mapped = Settings(push=PushSettings(contexts={document["@context"]: str(file)}))
    assert lines(read(document, settings=mapped)) == ['<urn:a> <urn:x:size> "big"']
    allowed = Settings(network=NetworkSettings(allow_hosts=("127.0.0.1",)))
    assert "lake-kg#size" in lines(read(document | {"@context": url}, settings=allowed))[0]
    with pytest.raises(BadInput, match="cannot fetch"):
        read(document | {"@context": url + "-missing"}, settings=allowed)


def test_blank_nodes_are_named_by_content_whatever_the_labels_and_order():
    text = (
        "<urn:a> <urn:p> [ <urn:q> 1 ], [ <urn:q> 1 ], (0 0 0 0 0 0 0 0 0 0 0 0) . _:x <urn:p> _:y . _:y <urn:p> _:x ."
    )
    first, second = (list(parse(text, RdfFormat.TURTLE, rename_blank_nodes=True)) for _ in range(2))
    random.Random(0).shuffle(second)
    assert set(skolemise(first)) == set(skolemise(second))
    assert len(set(skolemise(first))) == len(first)
    assert not set(skolemise(first)) & set(skolemise(first, "salt"))


def test_blank_nodes_belong_to_their_resource_and_do_not_merge_across_documents():
    nested = read("<file:///a.csv#column=id> <urn:p> [ <urn:p> [ <urn:p> 1 ] ] .")
    assert {iris.owner_of(quad.subject).value for quad in nested.quads} == {"file:///a.csv"}
    assert not set(lines(read("[] a <urn:T> . <urn:a> a <urn:T> ."))) & set(lines(read("[] a <urn:T> .")))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("s3a://key:secret@lake/é.csv#column=é", "s3://lake/%C3%A9.csv#column=%C3%A9"),
        ("https://me:secret@example.org/a/?b=c", "https://example.org/a/?b=c"),
        ("abfs://box@account/a", "abfs://box@account/a"),
        ("http://schema.org/name", "https://schema.org/name"),
        (
            "http://s-prov/ns/#Data",
            "https://raw.githubusercontent.com/KNMI/s-provenance/master/resources/s-prov.owl#Data",
        ),
    ],
)
def test_an_iri_has_one_spelling(given, stored):
    assert normalize_iris(read(f"<urn:a> <urn:p> <{given}> .").quads)[0].object.value == stored
