"""Describes Datasets in Croissant 1.0, which adds to schema.org how a loader gets records from the files."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pyoxigraph import NamedNode

from kg.explore.publishing.dcat import sha256
from kg.explore.publishing.entry import PublishedColumn, PublishedDataset
from kg.explore.publishing.schema_org import (
    Json,
    describe_catalog,
    describe_column,
    describe_credit,
    describe_dataset,
    media_type,
    present,
)
from kg.explore.publishing.selection import Selection
from kg.model.file_layout import FileLayout
from kg.rdf import iris
from kg.rdf.locations import name_of, shown
from kg.rdf.vocabulary import DCAT, DCT, KG, SCHEMA
from kg.store.graph.tables import crawled_columns, last_crawled

_TERMS = """citeAs column equivalentProperty extract field fileProperty fileObject fileSet format includes isLiveDataset
jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source subField
transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": SCHEMA.IRI,
    "sc": SCHEMA.IRI,
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": DCT.IRI,
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_ENCODINGS = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "jsonl": "application/jsonlines",
    "parquet": "application/x-parquet",
}
"""The formats that records can be read from, as Croissant spells them."""
_DELIMITED = {",": "csv", "\t": "tsv"}
_TYPES = {
    "integer": "sc:Integer",
    "decimal": "sc:Float",
    "double": "sc:Float",
    "date": "sc:Date",
    "dateTime": "sc:Date",
}


def croissant(chosen: Selection) -> Json:
    """Describe the selection as one dataset, with a record set for each table that a loader can read."""
    files: dict[NamedNode, Json] = {}
    names: set[str] = set()
    tables = [_Table(chosen, PublishedDataset(chosen, node), files, names) for node in chosen.datasets]
    record_sets = [found for table in tables if (found := table.describe())]
    if chosen.only:
        head = describe_dataset(chosen, PublishedDataset(chosen, chosen.only))
    else:
        credits = [describe_credit(table.entry) for table in tables]
        shared = (
            {key: value for key, value in credits[0].items() if all(c.get(key) == value for c in credits)}
            if credits
            else {}
        )
        head = describe_catalog(chosen) | shared
    # Without a checksum nothing says that a file stays the same, which is what Croissant calls live.
    is_live = any(
        each["@type"] == "cr:FileObject" and not {"sha256", "containedIn"} & set(each) for each in files.values()
    )
    whole = {
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "isLiveDataset": is_live or None,
    }
    unread = [describe_dataset(chosen, t.entry) for t in tables if t.obstacle and t.entry.node != chosen.only]
    parts = {
        "distribution": list(files.values()),
        "recordSet": record_sets,
        "hasPart": [_inert(each) for each in unread],
    }
    return present({"@context": _CONTEXT} | head | whole | parts)


def _inert(part: Json) -> Json:
    """Make a part a plain work, since a loader takes any `Dataset` in the document for the one to load.

    It does not link back to the whole, since a loader would follow that cycle.
    """
    return {key: value for key, value in part.items() if key not in ("@id", "isPartOf")} | {"@type": "CreativeWork"}


class _Table:
    """Adds a Dataset's files to `files`, under ids that are not yet among `names`."""

    def __init__(
        self, chosen: Selection, entry: PublishedDataset, files: dict[NamedNode, Json], names: set[str]
    ) -> None:
        self.entry, self._chosen, self._files, self._names = entry, chosen, files, names
        self._version = last_crawled(entry.view, entry.node)
        self._state = entry.view.describe(self._version) if self._version else entry.state
        self._layout = FileLayout.parse(self._state.text(KG.fileLayout)) or FileLayout()
        self._format = self._state.text(KG.format) or ""
        if self._format in _DELIMITED.values():
            self._format = _DELIMITED.get(self._layout.delimiter, self._format)
        self._place, self._within = iris.fragment_of(entry.node)
        self._folder = entry.about.node(KG.folder)
        self.obstacle = next(self._obstacles(), None)

    def describe(self) -> Json | None:
        """Return the record set, if there can be one."""
        entry, source = self.entry, self._source()
        if self.obstacle or source is None:
            if source and entry.columns:
                source["description"] = f"It has no record set, since {self.obstacle}."
            return None
        name = self._id(PurePosixPath(entry.view.label(entry.node)).stem)
        reference = {"fileSet" if self._folder else "fileObject": {"@id": source["@id"]}}
        crawled = {column.node: column.datatype for column in crawled_columns(entry.view, entry.node)}
        fields = [
            present(
                {
                    "@type": "cr:Field",
                    "@id": self._id(column.name, f"{name}/"),
                    "name": column.name,
                    "description": column.description,
                    "dataType": self._type(column, crawled[column.node]),
                    "source": reference | extraction,
                }
            )
            for column in entry.columns
            if column.node in crawled and (extraction := self._extraction(column))
        ]
        described: Json = {"@type": "cr:RecordSet", "@id": name, "name": entry.title, "description": entry.description}
        if len(fields) < len(entry.columns):
            described["variableMeasured"] = [describe_column(self._chosen, column) for column in entry.columns]
        return described | describe_credit(entry) | {"field": fields}

    def _obstacles(self) -> Iterator[str]:
        """Say why a loader would not get the crawler's rows. Croissant has no terms for dialects or encodings."""
        layout, entry = self._layout, self.entry
        if self._version is None or not entry.columns:
            yield "it is no crawled table"
        if self._format not in _ENCODINGS:
            yield f"Croissant reads no records from the format {self._format}"
        if self._within and not self._is_in_zip():
            yield "it is one of several things in its file"
        if layout.obstacle:
            yield layout.obstacle
        if layout.encoding not in (None, "utf-8"):
            yield f"its encoding is {layout.encoding}"
        if (compression := self._state.text(KG.compression)) not in (None, "gzip"):
            yield f"it is compressed with {compression}"
        if self._format in _DELIMITED.values():
            if layout.delimiter not in _DELIMITED or layout.quote != '"' or layout.escape not in (None, '"'):
                yield "its delimiter or quotes are not those of plain CSV"
            if layout.skip != 1 or layout.has_odd_header or layout.is_respelt:
                yield "its first line is not just the names of its columns"
        if self._folder and self._state.integer(KG.rowCount) is None:
            yield "its rows are not those of its files"
        if self._format == "json" and any(entry.view.text(c.node, KG.nullCount) != "0" for c in entry.columns):
            yield "not every record has every field"
        if not any(map(self._extraction, entry.columns)):
            yield "all its columns are nested"

    def _is_in_zip(self) -> bool:
        archives = self.entry.view.nodes(NamedNode(self._place), KG.current)
        is_zip = any(self.entry.view.text(each, KG.format) == "zip" for each in archives)
        return is_zip and [key for key, _ in self._within] == ["member"]

    def _source(self) -> Json | None:
        entry, encoding = self.entry, _ENCODINGS.get(self._format)
        if self._folder:
            folder = self._chosen.address(self._folder).value
            described = {"@type": "cr:FileSet", "@id": self._id(entry.title + "-files"), "name": entry.title}
            described |= {"url": folder, "encodingFormat": encoding or self._format}
            return self._files.setdefault(
                entry.node, described | {"includes": _globs(entry.about.texts(KG.filePattern))}
            )
        file = self._file(NamedNode(self._place))
        if file is None or self.obstacle:
            return None if self._within else file
        if not self._within:
            file["encodingFormat"] = encoding
            return file
        member = self._within[0][1]
        described = {"@type": "cr:FileObject", "@id": self._id(member), "name": member, "contentUrl": member}
        return self._files.setdefault(
            entry.node, described | {"encodingFormat": encoding, "containedIn": {"@id": file["@id"]}}
        )

    def _file(self, node: NamedNode) -> Json | None:
        view = self.entry.view
        if node not in self._files:
            current = next((each for each in view.nodes(node, KG.current) if view.has(each, DCAT.downloadURL)), None)
            if current is None:
                return None
            size = view.text(current, DCAT.byteSize)
            self._files[node] = present(
                {
                    "@type": "cr:FileObject",
                    "@id": self._id(name_of(node.value)),
                    "name": name_of(node.value),
                    "contentUrl": shown(self._chosen.address(node).value),  # a loader takes a path, and no `file:` URL
                    "encodingFormat": media_type(self._chosen, current) or "application/octet-stream",
                    "contentSize": size and f"{size} B",
                    "sha256": sha256(self._chosen, current),
                }
            )
        return self._files[node]

    def _extraction(self, column: PublishedColumn) -> Json | None:
        name, about = column.name, self.entry.about
        if name in about.texts(KG.partitionKey) and not self._layout.holds_keys:
            if not all(f"/{name}=" in f"/{each}" for each in about.texts(KG.filePattern)):
                return None
            return {
                "extract": {"fileProperty": "fullpath"},
                "transform": {"regex": f"(?:.*/)?{re.escape(name)}=([^/]*)/"},
            }
        if self._format in _DELIMITED.values():
            return {"extract": {"column": name}}
        if "[]" in name or ("." in name and name not in self._layout.dotted):
            return None
        if self._format == "json":
            return None if re.search(r"['\\*]", name) else {"extract": {"jsonPath": f"$[*]['{name}']"}}
        return {"extract": {"column": name}}

    def _type(self, column: PublishedColumn, datatype: str) -> str:
        """Type a column as a loader can cast its cells. It would take `no` for true, and fail on `1.234,5`."""
        if column.name in self._layout.spelled or column.name in self._layout.untidy:
            return "sc:Text"
        if datatype == "boolean" and self._format not in _DELIMITED.values():
            return "sc:Boolean"
        if self._format == "parquet" and datatype in ("time", "duration"):
            return "sc:Time" if datatype == "time" else "sc:Text"
        return _TYPES.get(datatype, "sc:Text")

    def _id(self, name: str, prefix: str = "") -> str:
        stem = found = prefix + (re.sub(r"[^\w.-]+", "_", name).strip(".") or "_")
        number = 1
        while found in self._names:
            found = f"{stem}_{(number := number + 1)}"
        self._names.add(found)
        return found


def _globs(patterns: list[str]) -> list[str]:
    """Add each pattern without its `**/`, for which a loader wants at least one folder."""
    return sorted({*patterns, *(each.replace("**/", "") for each in patterns)})
