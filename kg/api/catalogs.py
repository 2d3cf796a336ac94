"""Catalogs, and what they require of their data."""

import re
from contextlib import suppress

from msgspec import Struct
from pyoxigraph import Literal, NamedNode

from kg.api.tabular import Listing
from kg.model.errors import BadInput
from kg.rdf.vocabulary import XSD

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")
_DAY = r"[0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|[12][0-9])|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"
SPELLINGS = {
    "string": r"^",
    "integer": r"^[+-]?[0-9]+$",
    "decimal": r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)$",
    "boolean": r"^(true|false)$",
    "date": rf"^{_DAY}$",
    "dateTime": rf"^{_DAY}T([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?(Z|[+-][0-9]{{2}}:[0-9]{{2}})?$",
}
"""The datatypes that can be required, each with the text that passes for it: tags and folder names are only text."""


class Requirement(Struct, frozen=True, forbid_unknown_fields=True):
    """A Facet that every Dataset of a Catalog must have. `pattern` must match the whole value."""

    key: str
    values: tuple[str, ...] = ()
    pattern: str | None = None
    datatype: str | None = None


class Catalog(Struct):
    name: str
    directories: list[str] = []
    requires: list[Requirement] = []
    public: bool = False
    facets: dict[str, str] = {}
    datasets: int = 0
    non_compliant: int = 0


class Catalogs(Listing[Catalog]):
    pass


class CatalogChange(Struct, forbid_unknown_fields=True):
    """What to add to a Catalog and what to take from it. A requirement or a Facet replaces that of the same key."""

    directories: list[str] = []
    requires: list[Requirement] = []
    facets: dict[str, str] = {}
    public: bool | None = None
    remove_directories: list[str] = []
    remove_requires: list[str] = []
    remove_facets: list[str] = []
    into: str | None = None
    """The Catalog that is to have the removed directories, whoever reads it."""
    take_from: list[str] = []
    """The Catalogs whose data the added directories may show to this one's readers."""


def check_name(name: str) -> None:
    """Refuse a name that cannot be part of the names of a Catalog's graphs."""
    if not _NAME.fullmatch(name):
        remedy = "Use up to 63 lower-case letters, digits, dots, hyphens and underscores; start with a letter or digit."
        raise BadInput(f"{name!r} cannot name a Catalog", remedy)


def parse_requirement(text: str) -> Requirement:
    """Parse `KEY`, `KEY=ONE,OTHER`, `KEY~PATTERN` or `KEY^^DATATYPE`."""
    key, sign, limit = [*re.split(r"(=|~|\^\^)", text, maxsplit=1), "", ""][:3]
    values = tuple(value.strip() for value in limit.split(",")) if sign == "=" else ()
    datatype = limit.removeprefix("xsd:") if sign == "^^" else None
    return Requirement(key.strip(), values, limit if sign == "~" else None, datatype)


def requirement_text(required: Requirement) -> str:
    limits = (("=", ",".join(required.values)), ("~", required.pattern), ("^^", required.datatype))
    return required.key + " ".join(sign + limit for sign, limit in limits if limit)


def check_requirement(required: Requirement) -> None:
    about = f"the requirement {required.key!r}"
    if not required.key.strip() or not required.key.isprintable():
        raise BadInput(f"{required.key!r} cannot be the key of a Facet", "Name the Facet, as in `priority`.")
    if required.datatype is not None and required.datatype not in SPELLINGS:
        raise BadInput(f"{about} cannot have the datatype {required.datatype!r}", f"Use {', '.join(SPELLINGS)}.")
    if required.pattern == "" or "" in required.values:
        raise BadInput(f"{about} has an empty value or pattern", "Fill it in, or give the key alone.")
    try:
        re.compile(required.pattern or "")
        re.compile(whole_pattern(required))
    except (re.error, OverflowError) as error:
        raise BadInput(f"{about} has a malformed pattern: {error}", "Give a regular expression.") from error
    for value in required.values:
        if not fits(required, Literal(value)):
            raise BadInput(f"{about} allows {value!r}, which its pattern or datatype does not", "Drop one of them.")


def whole_pattern(required: Requirement) -> str:
    return f"^({required.pattern})$"


def allowed_terms(required: Requirement) -> list[Literal]:
    """List each allowed value as text, and as the number, truth value or date that it spells."""
    terms = []
    for value in required.values:
        terms.append(Literal(value))
        with suppress(StopIteration):
            name = next(name for name in list(SPELLINGS)[1:] if re.search(SPELLINGS[name], value))
            terms.append(Literal(value, datatype=NamedNode(XSD.IRI + name)))
    return terms


def fits(required: Requirement, value: Literal) -> bool:
    """Tell whether the requirement's shape accepts a value."""
    if required.values and value not in allowed_terms(required):
        return False
    if required.pattern and not _matches(whole_pattern(required), value.value):
        return False
    return not required.datatype or bool(re.search(SPELLINGS[required.datatype], value.value))


def _matches(pattern: str, text: str) -> bool:
    import regex  # unlike `re`, it can be stopped

    try:
        return bool(regex.search(pattern, text, timeout=1))
    except TimeoutError:
        return False
