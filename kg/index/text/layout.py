"""How entries lie in tantivy. It is loaded on first use, since most commands never need it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kg.api.filters import ORDERED
from kg.index.text.entries import COUNTED, WEIGHTS, Entry
from kg.values import words

if TYPE_CHECKING:
    import tantivy

_DECODER = msgspec.msgpack.Decoder(Entry)


def open_index(path: Path) -> "tantivy.Index":
    import tantivy

    schema = tantivy.SchemaBuilder()
    for field in WEIGHTS:
        schema.add_text_field(field, tokenizer_name="whitespace")
    for field in ("iri", "audience", "key", "label"):
        schema.add_text_field(field, tokenizer_name="raw", index_option="basic")
    for field in ("order", *(f"by_{name}" for name in COUNTED)):
        schema.add_text_field(field, fast=True, tokenizer_name="raw", index_option="basic")
    for field in ORDERED:
        schema.add_integer_field(field, fast=True)
    schema.add_bytes_field("entry", stored=True)
    if not tantivy.Index.exists(str(path)) and any(path.iterdir()):
        raise ValueError("the index has lost its list of segments")
    index = tantivy.Index(schema.build(), str(path))
    index.config_reader("manual")
    return index


def entry_at(searcher: "tantivy.Searcher", address: "tantivy.DocAddress") -> Entry:
    return _DECODER.decode(searcher.doc(address)["entry"][0])


def document_of(entry: Entry, text: str) -> "tantivy.Document":
    from tantivy import Document

    fields: dict[str, Any] = {"iri": entry.iri, "audience": entry.audiences, "order": entry.path or entry.name}
    fields["key"] = [f"{name}={value}" for name, values in entry.keys.items() if name != "label" for value in values]
    fields["label"] = entry.keys.get("label", [])
    fields |= {f"by_{name}": entry.keys[name] for name in COUNTED if name in entry.keys}
    for passage in entry.passages:
        fields.setdefault(passage.field, []).append(passage.words)
    if text:
        fields["text"] = words.indexed(text)
    document = Document(**fields)
    for name, number in entry.numbers.items():
        document.add_integer(name, number)
    document.add_bytes("entry", msgspec.msgpack.encode(entry))
    return document
