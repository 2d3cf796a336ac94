"""Keeps the business glossary. A term is named by its label, a synonym or its IRI."""

import os
from collections.abc import Iterable
from pathlib import Path

from kg.api.glossary import GlossaryTerms, ImportedTerms, NewTerm, TermChange, TermProfile
from kg.api.writes import Written
from kg.client.connection import Connection, listed
from kg.client.metadata import read_file
from kg.client.projects import shared_location
from kg.client.transport import Request


class Glossary(Connection):
    def glossary(self, words: str = "", *, limit: int | None = None, offset: int = 0) -> GlossaryTerms:
        """List the terms, or those whose label, synonyms or definition hold some words."""
        request = Request("GET", "/api/glossary", {"q": words, "limit": limit, "offset": offset})
        return self._transport.call(request, GlossaryTerms)

    def glossary_term(self, term: str, *, limit: int | None = None, offset: int = 0) -> TermProfile:
        """Describe a term, with the columns and Datasets that carry it or a narrower one."""
        request = Request("GET", "/api/glossary/term", {"term": term, "limit": limit, "offset": offset})
        return self._transport.call(request, TermProfile)

    def add_term(
        self,
        label: str,
        *,
        definition: str | None = None,
        synonyms: Iterable[str] = (),
        broader: Iterable[str] = (),
        owner: str | None = None,
        status: str | None = None,
    ) -> TermProfile:
        """Add a term. Its `status` is draft, approved or deprecated."""
        term = NewTerm(
            label=label,
            definition=definition,
            synonyms=listed(synonyms),
            broader=listed(broader),
            owner=owner,
            status=status,
        )
        request = Request("POST", "/api/glossary", json=term, writes=True, repeatable=False)
        return self._transport.call(request, TermProfile)

    def change_term(
        self,
        term: str,
        *,
        label: str | None = None,
        definition: str | None = None,
        synonyms: Iterable[str] = (),
        broader: Iterable[str] = (),
        owner: str | None = None,
        status: str | None = None,
        remove_synonyms: Iterable[str] = (),
        remove_broader: Iterable[str] = (),
    ) -> TermProfile:
        """Change what is given, and keep the rest. An empty text clears a definition, an owner or a status."""
        change = TermChange(
            label=label,
            definition=definition,
            synonyms=listed(synonyms),
            broader=listed(broader),
            owner=owner,
            status=status,
            remove_synonyms=listed(remove_synonyms),
            remove_broader=listed(remove_broader),
        )
        request = Request("POST", "/api/glossary/term", {"term": term}, json=change, repeatable=False)
        return self._transport.call(request, TermProfile)

    def remove_term(self, term: str, *, force: bool = False) -> Written:
        """Remove a term. One that is in use needs `force`, which takes it off whatever carries it."""
        request = Request("DELETE", "/api/glossary/term", {"term": term, "force": force}, repeatable=False)
        return self._transport.call(request, Written)

    def import_terms(self, file: str | os.PathLike[str] | bytes, *, dry_run: bool = False) -> ImportedTerms:
        """Add and change terms from a CSV or SKOS file, or from its bytes: all of them, or none."""
        location = None if isinstance(file, bytes) else shared_location(file)
        content = file if isinstance(file, bytes) else read_file(Path(file).expanduser())
        parameters = {"name": location, "base": location, "dry_run": dry_run}
        request = Request("POST", "/api/glossary/import", parameters, content, writes=True)
        return self._transport.call(request, ImportedTerms)
