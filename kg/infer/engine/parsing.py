"""Reads a CONSTRUCT into Clauses, and refuses one whose conclusions more facts, or another run, could undo.

Oxigraph checks the syntax and resolves the terms, but does not show its algebra; rdflib does, at the price of a second
added to every command.
"""

import re
from contextlib import suppress
from itertools import count, product, takewhile
from typing import NamedTuple, NoReturn, cast

from pyoxigraph import NamedNode, QuerySolutions

from kg.backend.reading import ScratchStore, canonical
from kg.backend.sparql_text import parse_query, syntax_error
from kg.infer.engine.clauses import (
    Atom,
    Clause,
    Computed,
    Condition,
    Rule,
    Same,
    Slot,
    Table,
    Test,
    Walk,
    outputs,
    variables,
)
from kg.infer.engine.negation import shape_requiring
from kg.infer.engine.templates import check_head, named_facets
from kg.model.errors import BadInput
from kg.rdf.terms import Term
from kg.rdf.vocabulary import PREFIXES, RDF

Branches = list[list[Condition]]
"""Alternatives, each a conjunction."""

_NAME = r"(?:[\w:%-]|\\.|\.+(?=[\w:%\\-]))"
_TOKEN = re.compile(
    rf"""\#[^\r\n]* | <[^<>"{{}}|^`\\\x00-\x20]*>
    | \"\"\"(?:[^\\]|\\.)*?\"\"\" | '''(?:[^\\]|\\.)*?''' | "(?:[^"\\\r\n]|\\.)*" | '(?:[^'\\\r\n]|\\.)*'
    | [?$]\w+ | @[A-Za-z0-9-]+ | [+-]?(?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?
    | (?:[^\W\d](?:[\w.-]*[\w-])?)?:{_NAME}* | \w+ | \^\^ | != | \S""",
    re.VERBOSE | re.DOTALL,
)
_MOST_BRANCHES = 256
_POSITIVE = "A rule may only test for what is there."
_REFUSED = {
    word: (f"it uses {word}, which {cause}", remedy)
    for words, cause, remedy in (
        ("OPTIONAL BOUND", "is a form of negation", f"{_POSITIVE} UNION gives alternatives."),
        ("BNODE UUID STRUUID", "makes another term each time", "Build an IRI from what is matched, by IRI(CONCAT())."),
        ("NOW RAND", "gives another answer each time", "Compare with a fixed value."),
        ("SELECT GROUP HAVING ORDER LIMIT OFFSET LATERAL", "can hide a negation", "Use one plain WHERE clause."),
        ("SERVICE FROM GRAPH", "names a source", "Leave it out: a rule reads the whole catalog, and nothing else."),
    )
    for word in words.split()
}


class _Path(NamedTuple):
    operator: str
    parts: tuple["_Path | Slot", ...]


def parse_rule(name: str, text: str) -> Rule:
    """Users' rules come here in workers only, since deep nesting crashes Oxigraph's parser."""
    try:
        parse_query(text, None)
        clauses = _Reader(text).clauses(name)
    except SyntaxError as error:
        raise syntax_error(text, error) from error
    except (RecursionError, IndexError) as error:
        raise BadInput("it is nested too deeply, or uses syntax that rules lack", "Write it more plainly.") from error
    comment = takewhile(lambda line: line.startswith("#"), text.lstrip().splitlines())
    return Rule(name, next((line.lstrip("# ").strip() for line in comment), ""), clauses)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [token for token in _TOKEN.finditer(text) if token[0][0] != "#"]
        self._words = [token[0] for token in self._tokens]
        self._at = 0
        self._unnamed = count()
        self._scratch = ScratchStore()
        self._tested: set[str] = set()
        while self._next in ("PREFIX", "BASE", "VERSION"):
            self._at += 3 if self._next == "PREFIX" else 2
        self._prologue = " ".join(self._words[: self._at])

    def clauses(self, name: str) -> list[Clause]:
        if not self._accept("CONSTRUCT"):
            raise BadInput("it is not a CONSTRUCT query", "Write CONSTRUCT { conclusion } WHERE { conditions }.")
        self._refuse_keywords()
        if self._next == "WHERE":
            raise BadInput("it has no template, so it concludes nothing new", "Put a conclusion after CONSTRUCT.")
        heads, facets = named_facets([atom for atom in self._group()[0] if isinstance(atom, Atom)])
        self._accept("WHERE")
        branches = self._group()
        if self._accept("VALUES"):
            branches = _joined(branches, self._values())
        branches = [[*_with_joins_marked(body), *facets] for body in branches]
        bound = [{name for each in body for name in outputs(each)} for body in branches]
        for head in heads:
            check_head(head, set().union(*bound))
        return [
            Clause(name, [head for head in heads if variables(head) <= known], body)
            for body, known in zip(branches, bound, strict=True)
        ]

    @property
    def _next(self) -> str:
        return self._words[self._at].upper() if self._at < len(self._words) else ""

    def _take(self) -> str:
        self._at += 1
        return self._words[self._at - 1]

    def _accept(self, word: str) -> bool:
        found = self._next == word
        self._at += found
        return found

    def _refuse_keywords(self) -> None:
        words = [word.upper() for word in self._words[self._at :]]
        pairs = list(zip(["", *words], words, strict=False))
        for at, (before, word) in enumerate(pairs, self._at):
            if word == "MINUS" or (word == "EXISTS" and before in ("NOT", "!")):
                cause = f"it uses {'MINUS' if word == 'MINUS' else 'NOT EXISTS'}, which is a negation"
                remedy = "To have `kg check` list what lacks something, save a shape like this as shapes/missing.ttl:"
                raise BadInput(cause, f"{_POSITIVE} {remedy} {self._as_shape(at + 1)}")
        for before, word in pairs:
            if word in _REFUSED:
                raise BadInput(*_REFUSED[word])
            if word == "EXISTS" and before != "FILTER":
                raise BadInput("it uses EXISTS in an expression, which can hide a negation", "Use FILTER EXISTS.")

    def _as_shape(self, start: int) -> str:
        """Say the negated group that starts here as a shape, for the class that the rule gives its subject."""
        self._at, absent, kind = start, list[Condition](), None
        with suppress(BadInput, IndexError, SyntaxError):
            absent = body[0] if len(body := self._group()) == 1 else []
            for at in range(start):
                subject, link, value = self._words[at : at + 3]
                if absent and subject[1:] == absent[0][0] and link in ("a", "rdf:type") and ":" in value:
                    self._at = at + 2
                    kind = self._slot()
        return shape_requiring(absent, kind)

    def _group(self) -> Branches:
        branches: Branches = [[]]
        self._take()
        while not self._accept("}"):
            if not self._accept("."):
                branches = _joined(branches, self._element())
        return branches

    def _element(self) -> Branches:
        if self._next == "{":
            branches = self._group()
            while self._accept("UNION"):
                branches += self._group()
            return branches
        if self._accept("FILTER"):
            return self._exists() if self._accept("EXISTS") else [[self._test()]]
        if self._accept("VALUES"):
            return self._values()
        if self._accept("BIND"):
            return self._bind()
        subject, branches = self._node()
        return _joined(branches, self._properties(subject))

    def _exists(self) -> Branches:
        """A join, provided that no other EXISTS has a variable of its own by the same name."""
        start, branches = self._at, self._group()
        own = {word[1:] for word in self._words[start : self._at] if word[0] in "?$"}
        first = [word.upper() for word in self._words].index("EXISTS")
        own -= {word[1:] for word in self._words[:first] if word[0] in "?$"}
        if shared := own & self._tested:
            raise BadInput(f"two EXISTS share ?{min(shared)}", "Match it before them, or rename it in one.")
        self._tested |= own
        return branches

    def _test(self) -> Test:
        start, depth = self._at, 0
        while (word := self._take()) != ")" or depth > 1:
            depth += (word == "(") - (word == ")")
        words = self._words[start : self._at]
        names = tuple(dict.fromkeys(word[1:] for word in words if word[0] in "?$"))
        expression = self._text[self._tokens[start].start() : self._tokens[self._at - 1].end()]
        return Test(names, self._prologue, expression, len(names) == 2 and words[::2] == ["(", "!=", ")"])

    def _bind(self) -> Branches:
        self._take()
        start = self._at
        end = next(at for at in range(self._at, len(self._words)) if self._words[at].upper() == "AS")
        if end - self._at == 1 or (self._words[self._at][0] in "\"'" and self._words[self._at + 1][0] in "@^"):
            source = self._slot()
            if self._accept("AS"):
                same = Same(source, self._slot())
                self._take()
                return [[same]]
        names = tuple(dict.fromkeys(word[1:] for word in self._words[start:end] if word[0] in "?$"))
        expression = self._text[self._tokens[start].start() : self._tokens[end - 1].end()]
        self._at, target = end + 3, self._words[end + 1][1:]
        if target in names:
            raise BadInput(f"its BIND computes ?{target} from itself", "Give the result another name.")
        return [[Computed(names, self._prologue, expression, target)]]

    def _values(self) -> Branches:
        if self._next != "(":
            name = self._take()[1:]
            return [[Table((name,), tuple((cast(Term, value),) for value in self._slots("}")))]]
        names, rows = cast(tuple[str, ...], self._slots(")")), []
        self._take()
        while not self._accept("}"):
            rows.append(cast(tuple[Term, ...], self._slots(")")))
        return [[Table(names, tuple(rows))]]

    def _slots(self, closing: str) -> tuple[Slot, ...]:
        self._take()
        slots = []
        while not self._accept(closing):
            slots.append(self._slot())
        return tuple(slots)

    def _properties(self, subject: Slot) -> Branches:
        branches: Branches = [[]]
        while self._next not in (".", "}", "]", "{", "FILTER", "BIND", "VALUES"):
            if self._accept(";"):
                continue
            path, more = self._path("|"), True
            while more:
                value, inner = self._node()
                branches = _joined(_joined(branches, self._along(subject, path, value)), inner)
                more = self._accept(",")
        return branches

    def _node(self) -> tuple[Slot, Branches]:
        if not self._accept("["):
            return self._slot(), [[]]
        node = self._fresh()
        branches = self._properties(node)
        self._take()
        return node, branches

    def _path(self, operator: str) -> _Path | Slot:
        parts = [self._path("/") if operator == "|" else self._hop()]
        while self._accept(operator):
            parts.append(self._path("/") if operator == "|" else self._hop())
        return _Path(operator, tuple(parts)) if len(parts) > 1 else parts[0]

    def _hop(self) -> _Path | Slot:
        if self._accept("!"):
            raise BadInput("it uses a negated property", "Use a variable for the property, and a FILTER.")
        if self._accept("^"):
            return _Path("^", (self._hop(),))
        if self._accept("("):
            hop = self._path("|")
            self._take()
        else:
            hop = RDF.type if self._accept("A") else self._slot()
        return _Path(self._take(), (hop,)) if self._next in ("+", "*", "?") else hop

    def _along(self, start: Slot, path: _Path | Slot, end: Slot) -> Branches:
        if not isinstance(path, _Path):
            return [[Atom(start, path, end)]]
        if path.operator == "^":
            return self._along(end, path.parts[0], start)
        if path.operator == "|":
            return [branch for part in path.parts for branch in self._along(start, part, end)]
        if path.operator == "/":
            stops = [start, *(self._fresh() for _ in path.parts[1:]), end]
            branches: Branches = [[]]
            for at, part in enumerate(path.parts):
                branches = _joined(branches, self._along(stops[at], part, stops[at + 1]))
            return branches
        stay: Branches = [] if path.operator == "+" else [[Same(start, end)]]
        if path.operator == "?":
            return stay + self._along(start, path.parts[0], end)
        return [*stay, [Walk(start, _hops(path.parts[0], False), end)]]

    def _slot(self) -> Slot:
        word = self._take()
        if word[0] in "?$":
            return word[1:]
        if word.startswith("_:"):
            return word
        if word in ("(", "<") or word.upper() == "UNDEF":
            _lacking("a list, a quoted triple or UNDEF", "Write plain triple patterns.")
        if word[0] in "\"'" and self._next[:1] in ("@", "^"):
            word += self._take() + self._take() if self._next == "^^" else self._take()
        rows = self._scratch.query(f"{self._prologue} SELECT * {{ VALUES ?t {{ {word} }} }}", prefixes=PREFIXES)
        return canonical(next(cast(QuerySolutions, rows))[0])

    def _fresh(self) -> str:
        return f"_: {next(self._unnamed)}"


def _joined(left: Branches, right: Branches) -> Branches:
    if len(left) * len(right) > _MOST_BRANCHES:
        raise BadInput(f"it has over {_MOST_BRANCHES} alternatives", "Use VALUES in place of UNIONs, or split it.")
    return [one + other for one, other in product(left, right)]


def _hops(path: _Path | Slot, backwards: bool) -> tuple[tuple[NamedNode, bool], ...]:
    if not isinstance(path, _Path):
        return ((cast(NamedNode, path), backwards),)
    if path.operator not in "|^":
        _lacking("a sequence or repetition inside + or *", "Conclude the inner path by a rule of its own.")
    return tuple(hop for part in path.parts for hop in _hops(part, backwards != (path.operator == "^")))


def _lacking(feature: str, remedy: str) -> NoReturn:
    raise BadInput(f"it has {feature}, which rules cannot use", remedy)


def _with_joins_marked(body: list[Condition]) -> list[Condition]:
    joined = {name for each in body if isinstance(each, Atom | Walk | Table) for name in variables(each)}
    return [each._replace(is_joined=each.target in joined) if isinstance(each, Computed) else each for each in body]
