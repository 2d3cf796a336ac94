"""Loads the rule files: those that ship, and users' own, which replace any of the same name."""

import hashlib
import io
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from kg.backend.reading import QuadSource, ScratchStore
from kg.infer.engine.clauses import Clause, Rule
from kg.infer.engine.parsing import parse_rule
from kg.infer.reasoner.policy import RESERVED, built_in_name
from kg.model.errors import BadInput
from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG, PREFIXES
from kg.store.folder import StoreFolder
from kg.store.graph.records import APPLIED, decode_record, record_text
from kg.store.graph.view import GraphView
from kg.values.encodings import detect_encoding

_SCORED = {
    "similarity": ("kg:Dataset", "kg:similarityLink", 'kg:metric "schema-and-values-cosine"'),
    "join-containment": ("kg:Attribute", "kg:joinLink", 'kg:metric "containment"'),
}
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
    threshold: float | None = None


class RuleSet(Struct, frozen=True):
    """The rules that the stored conclusions follow from. It is a record in the graph, and is written with them."""

    release: str = ""
    """A digest of the shipped rules and ontology."""
    users: tuple[UsersRule, ...] = ()

    @property
    def active(self) -> list[UsersRule]:
        return [rule for rule in self.users if not rule.problem]

    @property
    def about_domains(self) -> list[UsersRule]:
        """The rules that may make a column personal, judged by their text, since one may not even parse."""
        return [rule for rule in self.users if re.search(r"(kg:|lake-kg#)(domain|candidateDomain)\b", rule.text)]


def applied_rules(source: QuadSource) -> RuleSet:
    return _rule_set(record_text(source, APPLIED))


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
    if any(_replaces_its_condition(clause) for clause in rule.clauses):
        cause = "it concludes a column's kg:domain from that column's kg:domain, which the conclusion would replace"
        raise BadInput(cause, "Ask for kg:candidateDomain instead.")
    return rule


def threshold(view: GraphView, name: str) -> float:
    """Return the least score that `similarity` or `join-containment` takes, for what is measured on request."""
    users = _rule_set(view.applied_rules()).active
    own = (rule.threshold for rule in users if built_in_name(rule.name) == name)
    return next(own, None) or least_score(name, shipped_rules()[name]) or 0


@cache
def least_score(name: str, text: str) -> float | None:
    """Find a rule's threshold by trying it on made-up evidence. It is over 1 if a score alone never suffices."""
    if (evidence := _SCORED.get(built_in_name(name))) is None:
        return None

    def concludes(thousandths: int) -> bool:
        graph, link = ScratchStore(), f"[ {evidence[2]} ; kg:target <urn:b> ; kg:score {thousandths / 1000} ]"
        graph.update(f"INSERT DATA {{ <urn:a> a {evidence[0]} ; {evidence[1]} {link} }}", prefixes=PREFIXES)
        return any(True for _ in graph.query(text, prefixes=PREFIXES))

    return bisect_left(range(1001), True, lo=1, key=concludes) / 1000


def _replaces_its_condition(clause: Clause) -> bool:
    conditions = [atom for atom in clause.atoms if atom.predicate == KG.domain]
    return any(head[:2] == atom[:2] and head != atom for head in clause.heads for atom in conditions)


@cache
def shipped_rules() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_SHIPPED.glob("*.rq"))}


@cache
def release_digest() -> str:
    return hashlib.sha256(f"{ontology().digest} {shipped_rules()}".encode()).hexdigest()


def read_rules(folder: StoreFolder) -> list[UsersRule]:
    files = sorted(folder.files("rules").items())
    return [_read(name.encode(errors="backslashreplace").decode(), path) for name, path in files]


def rule_in(name: str, content: bytes) -> UsersRule:
    try:
        return UsersRule(name, _decode(content))
    except UnicodeDecodeError:
        return UsersRule(name, "", "it is not UTF-8 text. Save it as UTF-8.")


def _read(name: str, path: Path) -> UsersRule:
    try:
        return rule_in(name, path.read_bytes())
    except OSError as error:
        return UsersRule(name, "", f"it cannot be read: {error.strerror}")


@lru_cache(256)
def _decode(content: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(content), detect_encoding(content)).read()


@lru_cache(8)
def _rule_set(record: str | None) -> RuleSet:
    return decode_record(record, RuleSet) if record else RuleSet()
