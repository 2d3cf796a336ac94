"""The terms of the business glossary, and what carries them."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing

TermStatus = Literal["draft", "approved", "deprecated"]


class TermLink(Struct):
    iri: str
    label: str


class GlossaryTerm(Struct, kw_only=True):
    iri: str
    label: str
    definition: str | None
    synonyms: list[str]
    broader: list[TermLink]
    owner: str | None
    status: str | None


class GlossaryTerms(Listing[GlossaryTerm], kw_only=True):
    """One page of terms. `total` counts every page."""

    total: int


class Carrier(Struct, kw_only=True):
    """A column that carries a term or, without `column`, a Dataset that carries it as a whole."""

    dataset: str
    path: str
    column: str | None
    term: TermLink
    """The term that was asked for, or the narrower one that it carries."""


class TermProfile(GlossaryTerm, kw_only=True):
    narrower: list[TermLink]
    carriers: list[Carrier]
    total: int
    """How many carriers there are on all pages."""


class NewTerm(Struct, kw_only=True, forbid_unknown_fields=True):
    label: str
    definition: str | None = None
    synonyms: list[str] = []
    broader: list[str] = []
    owner: str | None = None
    status: str | None = None


class TermChange(Struct, kw_only=True, forbid_unknown_fields=True):
    """What is left out stays. An empty text clears a definition, an owner or a status; the lists add and remove."""

    label: str | None = None
    definition: str | None = None
    synonyms: list[str] = []
    broader: list[str] = []
    owner: str | None = None
    status: str | None = None
    remove_synonyms: list[str] = []
    remove_broader: list[str] = []


class ImportedTerms(Struct, kw_only=True):
    """How many of a file's terms were new, differed from the glossary's, or were there already."""

    added: int
    changed: int
    unchanged: int
    warnings: list[str]
