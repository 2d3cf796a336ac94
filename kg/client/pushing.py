"""Telling the catalog what no crawler can see."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import msgspec

from kg.api.pushing import Pushed, Tags
from kg.client.connection import Connection, DatasetName, listed
from kg.client.link import Request, decode
from kg.model.errors import BadInput, NotFound, TooLarge
from kg.model.settings import MAX_DOCUMENT_MB
from kg.rdf.locations import normalise

if TYPE_CHECKING:
    from prov.model import ProvDocument
    from rdflib import Graph

Pushable: TypeAlias = "str | bytes | os.PathLike[str] | Graph | ProvDocument"
_LIKE_A_PATH = re.compile(r"[^\n<{\[]+")


class Pushing(Connection):
    def push(
        self,
        document: Pushable,
        *,
        graph: str | None = None,
        name: str | None = None,
        replace: bool = False,
        retract: bool = False,
        dry_run: bool = False,
    ) -> Pushed:
        """Validate and store a file, a text, an rdflib Graph or a `prov` document.

        A later `replace` or `retract` finds it by `name`, which for a file is its location unless given.
        """
        base = None
        if isinstance(document, os.PathLike) or (isinstance(document, str) and _is_path(document)):
            base = normalise(document)
            content = b"" if retract else _read(Path(document).expanduser())
        else:
            content = _serialised(document)
        flags = {"replace": replace, "retract": retract, "dry_run": dry_run}
        parameters = {"graph": graph, "name": name or base, "base": base} | flags
        request = Request("POST", "/api/push", parameters, content, writes=not retract, repeatable=not retract)
        return decode(self._link.send(request), Pushed)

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
        remove_description: bool = False,
        remove_keywords: Iterable[str] = (),
        remove_facets: Iterable[str] = (),
        remove_domain: bool = False,
        remove_terms: Iterable[str] = (),
    ) -> Pushed:
        """Set and remove notes on a Dataset, on one of its columns, or on any entity named by its IRI."""
        tags = Tags(
            dataset=self._name(dataset),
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
        )
        try:
            content = msgspec.json.encode(tags)
        except (TypeError, UnicodeEncodeError) as error:
            raise BadInput(f"a tag cannot be sent: {error}", "Give Unicode text, numbers or booleans.") from error
        request = Request("POST", "/api/tag", {}, content, {"Content-Type": "application/json"})
        return decode(self._link.send(request), Pushed)


def _is_path(text: str) -> bool:
    return bool(_LIKE_A_PATH.fullmatch(text)) or os.path.lexists(text)


def _read(path: Path) -> bytes:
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
    from prov.model import ProvDocument
    from rdflib import Graph

    if isinstance(document, Graph):
        return document.serialize(format="nquads" if document.context_aware else "nt", encoding="utf-8")
    if isinstance(document, ProvDocument):
        return str(document.serialize(format="json")).encode()
    remedy = "Give a path, text, an rdflib Graph or a prov document."
    raise BadInput(f"a {type(document).__name__} cannot be pushed", remedy)
