"""Writes what no crawler can see: documents, tags, SPARQL updates and workflow traces."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
from msgspec import structs

from kg.api.dbt import ARTIFACTS, parse_artifacts
from kg.api.documents import Documents, DocumentText
from kg.api.profile import NewRepresentation
from kg.api.registry import Holdings
from kg.api.tabular import Listing
from kg.api.traces import Inserted, Trace
from kg.api.writes import FetchedTerm, Pushed, Tags, Written
from kg.client.connection import Connection, DatasetName, column_iri, listed, record_name
from kg.client.projects import ClonedFile, in_project, location_in, shared_location
from kg.client.transport import Request
from kg.model.errors import BadInput, NotFound, TooLarge
from kg.model.settings import MAX_DOCUMENT_MB
from kg.rdf.locations import child, normalise
from kg.rdf.vocabulary import XSD

if TYPE_CHECKING:
    from prov.model import ProvDocument
    from rdflib import Graph

Pushable: TypeAlias = "str | bytes | os.PathLike[str] | Mapping[str, Any] | list[Any] | Graph | ProvDocument"
_LIKE_A_PATH = re.compile(r"[^\n<{\[]+")


class Metadata(Connection):
    def push(
        self,
        document: Pushable,
        *,
        graph: str | None = None,
        name: str | None = None,
        base: str | os.PathLike[str] | None = None,
        replace: bool = False,
        retract: bool = False,
        dry_run: bool = False,
        publish: bool = False,
    ) -> Pushed:
        """Validate and store a file, a text, JSON-LD as a dict or a list, an rdflib Graph or a `prov` document.

        A later `replace` or `retract` finds it by `name`, which for a file is its location unless given.
        Relative paths are read as if the document lay in the folder `base`.
        """
        file = location = None
        if isinstance(document, os.PathLike) or (isinstance(document, str) and _is_path(document)):
            file, location = document, shared_location(document)
            content = b"" if retract else read_file(Path(document).expanduser())
        else:
            content = _serialised(document)
        flags = {"replace": replace, "retract": retract, "dry_run": dry_run, "publish": publish}
        warnings: list[str] = []
        if base is None and file and not retract and (cloned := in_project(file)):
            base = self._known_place(cloned, warnings)
        else:
            base = location if base is None else location_in(base, file)
        parameters = {"graph": graph, "name": name or location, "base": base} | flags
        request = Request("POST", "/api/push", parameters, content, writes=not retract, repeatable=not retract)
        pushed = self._transport.call(request, Pushed)
        return structs.replace(pushed, warnings=[*warnings, *pushed.warnings])

    def _known_place(self, file: ClonedFile, warnings: list[str]) -> str:
        """Place a project's file in the shared lake, or in the clone if this store has crawled only that."""
        for folder in (file.base, file.clone):
            with suppress(NotFound):  # the first push makes a store
                if self._transport.get("/api/data", Holdings, path=folder, limit=1).results:
                    return child(folder, file.path)
        warnings.append(f"nothing is catalogued under the project's base {file.base}, where its relative paths lead")
        return child(file.base, file.path)

    def documents(self, *, limit: int | None = None) -> Documents:
        """List the pushed documents, the newest first, with who pushed each and when."""
        return self._transport.call(Request("GET", "/api/documents", {"limit": limit}), Documents)

    def document(self, name: str | os.PathLike[str], *, user: str | None = None) -> DocumentText:
        """Return what a document says. Give its name, its file, or the end of its path."""
        names = [os.fspath(name), shared_location(name)]
        first, second = reversed(names) if os.path.lexists(name) else names
        try:
            return self._transport.call(Request("GET", "/api/document", {"name": first, "user": user}), DocumentText)
        except NotFound:
            with suppress(NotFound):
                request = Request("GET", "/api/document", {"name": second, "user": user})
                return self._transport.call(request, DocumentText)
            raise

    def dbt(self, target: str | os.PathLike[str], namespace: str) -> Pushed:
        """Read the artifacts in a dbt project's `target` folder. `namespace` names the warehouse as `dbt-ol` does."""
        folder = Path(target).expanduser().resolve()
        if not (folder / "manifest.json").is_file():
            remedy = "Give the project's target folder, after `dbt build`."
            raise NotFound(f"there is no manifest.json in {folder}", remedy)
        paths = {name: folder / f"{name}.json" for name in ARTIFACTS}
        artifacts = parse_artifacts({name: read_file(path) for name, path in paths.items() if path.exists()})
        project = next((str(above) for above in folder.parents if (above / "dbt_project.yml").is_file()), None)
        request = Request("POST", "/api/dbt", {"namespace": namespace, "folder": project}, json=artifacts, writes=True)
        return self._transport.call(request, Pushed)

    def tag(
        self,
        dataset: DatasetName,
        *,
        column: str | None = None,
        description: str | None = None,
        keywords: Iterable[str] = (),
        facets: Mapping[str, str | bool | int | float] | None = None,
        domain: str | None = None,
        terms: Iterable[str] = (),
        personal: bool | None = None,
        owners: Iterable[str] = (),
        status: str | None = None,
        successor: DatasetName | None = None,
        remove_description: bool = False,
        remove_keywords: Iterable[str] = (),
        remove_facets: Iterable[str] = (),
        remove_domain: bool = False,
        remove_terms: Iterable[str] = (),
        remove_personal: bool = False,
        remove_owners: Iterable[str] = (),
        remove_status: bool = False,
        remove_successor: bool = False,
        expected: Mapping[str, str | list[str] | None] | None = None,
        dry_run: bool = False,
        publish: bool = False,
    ) -> Pushed:
        """Set and remove notes on a Dataset, on one of its columns, or on any entity named by its IRI.

        `personal` marks a column as personal or as not. `publish` confirms any other tag that ends its withholding.
        An owner is `NAME` or `NAME <CONTACT>`. `expected` gives what you believe some notes say now, by their names;
        if one differs, nothing is written and `EditConflict` has both texts.
        """
        own_column = None if column else column_iri(dataset)
        tags = Tags(
            dataset=own_column or self._exact_name(dataset),
            column=column,
            description=description,
            keywords=listed(keywords),
            facets=dict(facets or {}),
            domain=domain,
            terms=listed(terms),
            remove_description=remove_description,
            remove_keywords=listed(remove_keywords),
            remove_facets=listed(remove_facets),
            remove_domain=remove_domain,
            remove_terms=listed(remove_terms),
            personal=personal,
            remove_personal=remove_personal,
            owners=listed(owners),
            status=status,
            successor=None if successor is None else self._name(successor),
            remove_owners=listed(remove_owners),
            remove_status=remove_status,
            remove_successor=remove_successor,
            expected=dict(expected or {}),
        )
        request = Request("POST", "/api/tag", {"publish": publish, "dry_run": dry_run}, json=tags)
        return self._transport.call(request, Pushed)

    def represent(
        self,
        dataset: DatasetName,
        name: str,
        transformation: str,
        *,
        made_from: str | None = None,
        script: str | None = None,
        location: str | os.PathLike[str] | None = None,
        format: str | None = None,
        size: int | None = None,
    ) -> Pushed:
        """Record a Representation of the current version. One without a `location` is computed on demand."""
        place = None if location is None else os.fspath(location)
        if place is not None and "://" not in place and not place.startswith("file:"):
            path = Path(place).absolute()
            place, size = str(path), path.stat().st_size if size is None and path.is_file() else size
        new = NewRepresentation(
            dataset=self._name(dataset),
            name=name,
            transformation=transformation,
            made_from=made_from,
            script=script,
            location=place,
            format=format,
            size=size,
        )
        return self._transport.call(Request("POST", "/api/representations", json=new), Pushed)

    def update(self, update: str, *, publish: bool = False) -> Written:
        """Perform a SPARQL update, whole or not at all. Well-known prefixes such as `kg:` need no declaration."""
        content, headers = update.encode(errors="surrogateescape"), {"Content-Type": "application/sparql-update"}
        request = Request(
            "POST", "/sparql", {"publish": publish or None}, content, headers, writes=True, repeatable=False
        )
        return self._transport.call(request, Written)

    def fetch_term(self, term: str) -> FetchedTerm:
        """Fetch the labels and superclasses of an IRI or a name such as `dbo:Person`, and keep them in the graph."""
        return self._transport.call(Request("POST", "/api/term", {"term": term}, writes=True), FetchedTerm)

    def _insert_traces(self, documents: Iterable[Trace | Mapping[str, Any] | msgspec.Raw]) -> Inserted:
        """Store run and lineage documents, whole or not at all. Sending them again changes nothing."""
        request = Request("POST", "/workflowexecutions/insert", json=list(documents), writes=True)
        return self._transport.call(request, Inserted)


def _is_path(text: str) -> bool:
    return bool(_LIKE_A_PATH.fullmatch(text)) or os.path.lexists(text)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_DOCUMENT_MB << 20
            content = b"" if too_large else file.read()
    except FileNotFoundError as error:
        raise NotFound(f"there is no file {path}", "Check the path; download a remote document first.") from error
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}", "Name a file that you may read.") from error
    if too_large:
        raise TooLarge(f"the document is larger than the limit of {MAX_DOCUMENT_MB} MB", "Split it.")
    return content


def _serialised(document: object) -> bytes:
    if isinstance(document, bytes):
        return document
    if isinstance(document, str):
        # The mark says UTF-8, whatever an XML declaration in the text claims.
        return document.removeprefix("\ufeff").encode("utf-8-sig", "surrogatepass")
    if isinstance(document, Mapping | list):
        return _json(document)
    from prov.model import ProvDocument
    from rdflib import Graph

    if isinstance(document, Graph):
        return document.serialize(format="nquads" if document.context_aware else "nt", encoding="utf-8")
    if isinstance(document, ProvDocument):
        return str(document.serialize(format="json")).encode()
    remedy = "Give a path, text, a JSON-LD dict, an rdflib Graph or a prov document."
    raise BadInput(f"a {type(document).__name__} cannot be pushed", remedy)


def _json(document: object) -> bytes:
    try:
        return json.dumps(_json_ld(document), allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        remedy = "Use texts, finite numbers, booleans, dates, lists, dicts, paths and records of Datasets."
        raise BadInput(f"the document cannot be written as JSON-LD: {error}", remedy) from None


def _json_ld(value: Any, key: object = None) -> object:
    """Write dates and decimals as typed values, paths and records as IRIs, and NumPy's values as Python's."""
    if isinstance(value, Mapping):
        return {name: _json_ld(each, name) for name, each in value.items()}
    if isinstance(value, Decimal):
        return {"@value": f"{value:f}", "@type": XSD.IRI + "decimal"}
    if isinstance(value, date):
        return {"@value": value.isoformat(), "@type": XSD.IRI + ("dateTime" if isinstance(value, datetime) else "date")}
    if iri := normalise(value) if isinstance(value, os.PathLike) else record_name(value, versioned=True):
        return iri if key in ("@id", "id") else {"@id": iri}
    if hasattr(value, "tolist") and hasattr(value, "dtype"):
        # NumPy gives a time in nanoseconds as an integer.
        return _json_ld((value.astype("datetime64[us]") if value.dtype == "datetime64[ns]" else value).tolist())
    return [_json_ld(each) for each in value] if isinstance(value, list | tuple | set | Listing) else value
