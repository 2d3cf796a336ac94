"""Defines what the index holds of one entity and who may find it, and lays that out in tantivy, which loads late."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from pyoxigraph import NamedNode

from kg.api.filters import ORDERED
from kg.index.text.gist import gist_of, key_of
from kg.index.text.stems import FieldWeight, weighed
from kg.model.graphs import catalogs_of
from kg.rdf.vocabulary import DCT, KG
from kg.values import words

LAYOUT = 7
"""Raise it with any change to the fields, to what fills them or to `kg.values.words`: indexes are then rebuilt."""
FIELDS = {
    "name": FieldWeight(4.0, 3),
    "keyword": FieldWeight(3.0, 4),
    "column": FieldWeight(2.5, 20),
    "term": FieldWeight(2.0, 6),
    "path": FieldWeight(1.5, 8),
    "description": FieldWeight(1.5, 60),
    "table": FieldWeight(1.5, 10),
    "owner": FieldWeight(1.5, 4),
    "facet": FieldWeight(1.2, 8),
    "process": FieldWeight(1.0, 50),
    "value": FieldWeight(0.8, 60),
    "text": FieldWeight(0.7, 500),
}
"""The fields that words are sought in."""
WEIGHTS = {name: field.weight for name, field in FIELDS.items()}
_NO_DATASET = 0.25
"""A Project or a run has the words of its Datasets and few others, and would otherwise outrank them."""
COUNTED = ("kind", "area", "project", "type", "catalog", "format", "domain", "keyword", "facet")
CONCEPT = "concept"
"""The kind of the entries that expand words. They are never hits."""
RESPONSIBLE = (KG.owner, DCT.creator)
"""The links from a process to the Agents whose names its entry holds."""
ADMINISTRATORS, EVERYONE = "*", "+"
if TYPE_CHECKING:
    import tantivy


class Passage(Struct, array_like=True):
    field: str
    text: str
    column: str | None = None
    words: str = ""


class Entry(Struct, array_like=True):
    iri: str
    kind: str
    name: str
    path: str | None
    audiences: list[str]
    """The Catalog whose graphs it was read from, or one of the two wider audiences."""
    passages: list[Passage]
    keys: dict[str, list[str]]
    """Exact values, by the name of their filter."""
    numbers: dict[str, int]
    document: str | None = None
    """The Object whose text is indexed. The text itself stays in the ContentStore."""
    text_digest: int = 0

    def gist(self) -> str:
        """Return what a model reads of a Dataset, a process or a Source. Other kinds have no gist."""
        return gist_of(self.name, self.path, self.passages) if self.kind in ("dataset", "process", "source") else ""


def audiences_of(graphs: Iterable[NamedNode] | None) -> list[str]:
    """Those that the reader of some graphs, or of all, belongs to. Each sees one entry of an entity at most."""
    if graphs is None:
        return [ADMINISTRATORS]
    return [EVERYONE, *{catalog for graph in graphs for catalog in catalogs_of(graph) or ()}]


def open_index(path: Path) -> "tantivy.Index":
    import tantivy

    schema = tantivy.SchemaBuilder()
    for field in WEIGHTS:
        schema.add_text_field(field, tokenizer_name="whitespace")
    schema.add_text_field("stem", tokenizer_name="whitespace", index_option="basic")
    for field in ("iri", "audience", "key", "label"):
        schema.add_text_field(field, tokenizer_name="raw", index_option="basic")
    for field in ("order", *(f"by_{name}" for name in COUNTED)):
        schema.add_text_field(field, fast=True, tokenizer_name="raw", index_option="basic")
    for field in ORDERED:
        schema.add_integer_field(field, fast=True)
    schema.add_integer_field("gist", indexed=True, fast=True)
    schema.add_bytes_field("entry", stored=True)
    if not tantivy.Index.exists(str(path)) and any(path.iterdir()):
        raise ValueError("the index has lost its list of segments")
    index = tantivy.Index(schema.build(), str(path))
    index.config_reader("manual")
    return index


def entry_at(searcher: "tantivy.Searcher", address: "tantivy.DocAddress") -> Entry:
    return msgspec.msgpack.decode(searcher.doc(address)["entry"][0], type=Entry)


def gist_keys(searcher: "tantivy.Searcher", query: "tantivy.Query | None" = None) -> set[int]:
    """Return the keys of the gists of some entries, or of all."""
    from tantivy import Query

    hits = searcher.search(query or Query.all_query(), max(searcher.num_docs, 1), count=False).hits
    return {int(key) for key in searcher.fast_field_values("gist", [at for _, at in hits]) if key is not None}


def document_of(entry: Entry, text: str) -> "tantivy.Document":
    from tantivy import Document

    fields: dict[str, Any] = {"iri": entry.iri, "audience": entry.audiences, "order": entry.path or entry.name}
    fields["key"] = [f"{name}={value}" for name, values in entry.keys.items() if name != "label" for value in values]
    fields["label"] = entry.keys.get("label", [])
    fields |= {f"by_{name}": entry.keys[name] for name in COUNTED if name in entry.keys}
    for passage in entry.passages:
        fields.setdefault(passage.field, []).append(passage.words)
    if text:
        fields["text"] = [words.indexed(text)]
    if entry.kind != CONCEPT:
        held = [(FIELDS[name], " ".join(fields[name]).split()) for name in FIELDS if name in fields]
        fields["stem"] = weighed(held, 1.0 if entry.kind == "dataset" else _NO_DATASET)
    document = Document(**fields)
    for name, number in entry.numbers.items():
        document.add_integer(name, number)
    if gist := entry.gist():
        document.add_integer("gist", key_of(gist))
    document.add_bytes("entry", msgspec.msgpack.encode(entry))
    return document
