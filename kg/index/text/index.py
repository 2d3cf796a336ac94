"""The tantivy index on disk. Tantivy is loaded on first use, since most commands never need it."""

import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kg.api.filters import ORDERED
from kg.index.text.backlog import Arrears, Backlog
from kg.index.text.entries import COUNTED, LAYOUT, WEIGHTS, Entry
from kg.model.errors import StoreError
from kg.rdf.ontology import ontology
from kg.values import words

if TYPE_CHECKING:
    import tantivy

_HEAP = 64 << 20
_DECODER = msgspec.msgpack.Decoder(Entry)


class TextIndex:
    """Whoever writes holds `lock`."""

    def __init__(self, folder: Path, commits: range) -> None:
        folder.mkdir(exist_ok=True)
        self.path = folder / "index"
        self.backlog = Backlog(folder / "backlog.sqlite", commits, f"{LAYOUT} {ontology().digest}")
        self.lock = threading.RLock()
        self._index: tantivy.Index | None = None
        self._writer: tantivy.IndexWriter | None = None
        self._staged: Arrears | None = None

    def open(self) -> "tantivy.Index":
        """One that is missing, damaged or of another release begins again."""
        with self.lock:
            if self._index is None:
                try:
                    self._index = open_index(self.path)
                except (ValueError, OSError):
                    self.backlog.note_everything()
                    shutil.rmtree(self.path, ignore_errors=True)
                    self.path.mkdir()
                    self._index = open_index(self.path)
            return self._index

    def arrears(self) -> Arrears | None:
        """What is neither staged nor published."""
        self.open()
        return self.backlog.arrears(self._staged.turn if self._staged else 0)

    def stage(self, arrears: Arrears, nodes: Iterable[str], entries: Iterable[tuple[Entry, str]]) -> None:
        """Drop the entries of some nodes, or of all, and add others, each with its document's text."""
        with self._writing() as writer:
            if arrears.everything:
                writer.rollback()  # what is staged would outlive the deletion
                writer.delete_all_documents()
            for node in () if arrears.everything else nodes:
                writer.delete_documents_by_term("iri", node)
            for entry, text in entries:
                writer.add_document(_document(entry, text))
            self._staged = arrears

    def publish(self) -> None:
        """In one step, show searches what is staged. Until then the backlog keeps it, in case of a crash."""
        if staged := self._staged:
            with self._writing() as writer:
                writer.commit()
                self.open().reload()
            self._staged = None
            self.backlog.settle(staged)

    @contextmanager
    def _writing(self) -> Iterator["tantivy.IndexWriter"]:
        try:
            self._writer = self._writer or self.open().writer(_HEAP, 1)
            yield self._writer
        except (ValueError, OSError) as error:
            self._writer = self._staged = None
            remedy = f"Check its disk. It is safe to delete {self.path.parent} while the store is closed."
            raise StoreError(f"cannot write the search index: {error}", remedy) from error

    def entries(self) -> Iterator[Entry]:
        from tantivy import Query

        searcher = self.open().searcher()
        for _, address in searcher.search(Query.all_query(), max(searcher.num_docs, 1)).hits:
            yield entry_at(searcher, address)

    def close(self) -> None:
        with self.lock:
            if self._writer:
                self._writer.wait_merging_threads()
            self._index = self._writer = None
            self.backlog.close()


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


def _document(entry: Entry, text: str) -> "tantivy.Document":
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
