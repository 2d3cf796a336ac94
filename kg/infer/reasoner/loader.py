"""Loads the rule files: those that ship, and those in the store's `rules/`, which replace any of the same name."""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from kg.backend.reading import QuadSource
from kg.infer.engine.clauses import Rule
from kg.infer.engine.parsing import parse_rule
from kg.infer.reasoner.policy import RESERVED, built_in_name
from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.store.graph.records import decode_record, record_text

APPLIED = iris.named("system", "rules")
_SHIPPED = Path(__file__).parent.parent / "rules"


class UsersRule(Struct, frozen=True):
    """A user's file, with what a worker learnt by parsing it. Its name is its path in the store's folder."""

    name: str
    text: str
    problem: str | None = None
    """Why it is refused or suspended."""
    summary: str = ""
    predicates: tuple[str, ...] | None = None
    concludes: tuple[str, ...] | None = None


class RuleSet(Struct, frozen=True):
    """The rules that the stored conclusions follow from. It is a record in the graph, and is written with them."""

    release: str = ""
    """A digest of the shipped rules and ontology."""
    users: tuple[UsersRule, ...] = ()

    @property
    def active(self) -> list[UsersRule]:
        return [rule for rule in self.users if not rule.problem]


def applied_rules(source: QuadSource) -> RuleSet:
    return _decoded(text) if (text := record_text(source, APPLIED)) else RuleSet()


def built_in_rules(beside: Iterable[UsersRule] = ()) -> list[Rule]:
    """Return the built-in rules that none of these replaces."""
    replaced = {built_in_name(rule.name) for rule in beside}
    return [parsed(name, text) for name, text in shipped_rules().items() if name not in replaced]


@lru_cache(maxsize=256)
def parsed(name: str, text: str) -> Rule:
    rule = parse_rule(name, text)
    for head in (head for clause in rule.clauses for head in clause.heads):
        if not isinstance(predicate := head.predicate, str) and predicate in RESERVED:
            raise BadInput(f"it concludes {short(predicate.value)}, which no rule may", "Use a property of your own.")
    return rule


@cache
def shipped_rules() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_SHIPPED.glob("*.rq"))}


@cache
def release_digest() -> str:
    return hashlib.sha256(f"{ontology().digest} {shipped_rules()}".encode()).hexdigest()


def read_rules(folder: Path) -> list[UsersRule]:
    paths = sorted(path for path in folder.glob("*.rq") if path.name[0] != ".") if folder.is_dir() else []
    return list(map(_read, paths))


def _read(path: Path) -> UsersRule:
    name = "rules/" + path.name.encode(errors="backslashreplace").decode()
    try:
        return UsersRule(name, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        return UsersRule(name, "", "it is not UTF-8 text. Save it as UTF-8.")
    except OSError as error:
        return UsersRule(name, "", f"it cannot be read: {error.strerror}")


@lru_cache(8)
def _decoded(text: str) -> RuleSet:
    return decode_record(text, RuleSet)
