"""Rewrites a query on many graphs so that it looks each pattern up once, and drops what lies in other graphs.

Oxigraph looks a pattern up in every graph of a listed default graph, for every row of a join. So `?s ?p ?o` becomes
`{ FILTER(readable(?g)) GRAPH ?g { ?s ?p ?o } }`. The rewritten query runs with every named graph in reach, which is
safe because it is written anew from known tokens, and none of those is the user's GRAPH. What is copied unchanged,
such as a path with `*`, still reads the list. A query with anything unknown is not rewritten at all.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise

from pyoxigraph import NamedNode

READABLE = NamedNode("urn:kg:function:readable")
_OURS = "_kg_"
_MOST_PATTERNS = 100
_LOCAL = r"(?:[\w:-]|%[0-9A-Fa-f]{2}|\\[_~.!$&'()*+,;=/?\#@%-])"
_TOKEN = re.compile(
    rf"""(?P<space> [ \t\r\n]+ | \#[^\r\n]* )
    | (?P<iri> <[^<>"{{}}|^`\\\x00-\x20]*> )
    | (?P<string> "{{3}}(?:[^\\]|\\.)*?"{{3}} | '''(?:[^\\]|\\.)*?''' | "(?:[^"\\\r\n]|\\.)*" | '(?:[^'\\\r\n]|\\.)*' )
    | (?P<variable> [?$]\w+ )
    | (?P<language> @[A-Za-z]+(?:-[A-Za-z0-9]+)* )
    | (?P<number> [+-]?(?:[0-9]+\.[0-9]*(?=[eE][+-]?[0-9])|[0-9]*\.[0-9]+|[0-9]+)(?:[eE][+-]?[0-9]+)? )
    | (?P<blank> _:\w+(?![\w-]|\.[\w.-]) )
    | (?P<name> (?:[^\W\d_][\w-]{{0,99}})?:(?:(?!-){_LOCAL}(?:\.*{_LOCAL})*)? )
    | (?P<word> [A-Za-z]\w*(?![\w:-]|\.[\w.-]) )
    | (?P<sign> \^\^ | && | \|\| | [!<>]= | [][(){{}}.,;=<>!*+/?^|-] )""",
    re.VERBOSE | re.DOTALL,
)
_UNSUPPORTED = re.compile("graph|service|from|describe|filter(?=.)|(?<=.)filter", re.IGNORECASE)
"""Also within a word or a prefix, since the parser needs no space around a keyword."""


class _Unsupported(Exception):
    pass


@dataclass
class _Filter:
    """A user's FILTER. Oxigraph may try it before ours, where its cost would betray hidden rows, so it has a guard."""

    expression: list["_Piece"]
    graph_of: dict[str, str] = field(repr=False)
    """For each variable that the patterns of its group bind, the graph variable of one of them."""

    def own_graphs(self) -> list[str]:
        """List the graph variables that pin it to patterns of its group, so that it still drops rows early."""
        used = [each[1:] for each in self.expression if isinstance(each, str) and each[0] in "?$" and each[1:]]
        is_pinned = "{" not in self.expression and all(name in self.graph_of for name in used)
        return list(dict.fromkeys(self.graph_of[name] for name in used)) if is_pinned else []


_Piece = str | _Filter


def with_graph_filters(text: str, variables: Callable[[], Sequence[str]]) -> str | None:
    """Rewrite a valid query, or return `None` if that is of no use or not possible. `variables` expands `SELECT *`."""
    if _OURS in text or "\\u" in text.lower():
        return None
    try:
        return _Rewriter(text, variables).rewritten()
    except (_Unsupported, RecursionError):
        return None


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(text):
        if not (token := _TOKEN.match(text, at)):
            raise _Unsupported
        if token.lastgroup in ("name", "word") and _UNSUPPORTED.search(re.sub(":.*", ":", token[0])):
            raise _Unsupported
        if token.lastgroup != "space":
            yield token.lastgroup or "", token[0]
        at = token.end()


class _Rewriter:
    def __init__(self, text: str, variables: Callable[[], Sequence[str]]) -> None:
        self._left = [("end", ""), *reversed(list(_tokens(text)))]
        self._keywords = {word.upper() for kind, word in self._left if kind == "word"}
        self._variables = variables
        self._graphs: list[str] = []
        self._numbers = count()

    def rewritten(self) -> str:
        pieces = self._query(is_top=True)
        if self._next or len(self._graphs) < (1 if "VALUES" in self._keywords else 2):
            raise _Unsupported
        return self._written(pieces)

    def _written(self, pieces: list[_Piece]) -> str:
        words = (each if isinstance(each, str) else self._guarded(each) for each in pieces)
        return "".join(word if word == "(" else f" {word}" for word in words)  # Oxigraph refuses `COALESCE (`

    def _guarded(self, condition: _Filter) -> str:
        graphs = condition.own_graphs()
        if not graphs and "LATERAL" in self._keywords:  # it would sink into a subquery that lacks its variables
            raise _Unsupported
        guard = " && ".join(f"COALESCE({READABLE}({graph}), true)" for graph in graphs or self._graphs)
        return f"FILTER(IF({guard}, {self._written(condition.expression)}, false))"

    @property
    def _kind(self) -> str:
        return self._left[-1][0]

    @property
    def _next(self) -> str:
        kind, word = self._left[-1]
        return word.upper() if kind == "word" else word

    def _take(self, *expected: str) -> str:
        if self._kind == "end" or (expected and self._next not in expected):
            raise _Unsupported
        return self._left.pop()[1]

    def _skip(self, sign: str) -> bool:
        return self._next == sign and bool(self._take())

    def _fresh(self) -> str:
        return f"?{_OURS}{next(self._numbers)}"

    def _query(self, is_top: bool = False) -> list[_Piece]:
        pieces: list[_Piece] = []
        seen = set[str]()
        while (word := self._next) not in ("", "}"):
            if word == "FILTER" or (word == "HAVING" and "GROUP" not in seen):
                raise _Unsupported
            if word == "(":
                pieces += self._expression()
            elif word == "{":
                pieces += self._group()
            elif word in ("VALUES", "CONSTRUCT"):
                pieces += self._data()
            elif word == "*" and (is_top or seen & {"DISTINCT", "REDUCED"}):
                if not (is_top and (variables := self._variables())):
                    raise _Unsupported
                self._take()
                pieces += variables
            else:
                pieces.append(self._take())
            seen.add(word)
        return pieces

    def _data(self) -> list[str]:
        """Copy VALUES, or the template of a CONSTRUCT."""
        pieces = [self._take()]
        while pieces[-1] != "}":
            if self._next in ("WHERE", "FILTER"):
                raise _Unsupported
            pieces.append(self._take())
        return pieces

    def _expression(self) -> list[_Piece]:
        pieces: list[_Piece] = [self._take("(")]
        is_operand_due = True
        while self._next != ")":
            # After an operand, `<a>` is a comparison.
            is_ambiguous = self._kind == "iri" and not is_operand_due
            if is_ambiguous or self._next == "FILTER" or (self._next, str(pieces[-1]).upper()) == ("*", "DISTINCT"):
                raise _Unsupported
            is_operand_due = self._kind == "sign" and self._next not in ("(", "{")
            pieces += (
                self._expression() if self._next == "(" else self._group() if self._next == "{" else [self._take()]
            )
        return [*pieces, self._take()]

    def _group(self) -> list[_Piece]:
        pieces: list[_Piece] = [self._take("{")]
        graph_of: dict[str, str] = {}
        while (word := self._next) != "}":
            if word == "SELECT":
                pieces += self._query()
            elif word == "{":
                pieces += self._group()
            elif word in ("OPTIONAL", "MINUS", "UNION", "LATERAL"):
                pieces += [self._take(), *self._group()]
            elif word == "BIND":
                pieces += [self._take(), *self._expression()]
            elif word == "VALUES":
                pieces += self._data()
            elif self._skip("FILTER"):
                pieces.append(_Filter(self._constraint(), graph_of))
            elif not self._skip("."):
                triples: list[tuple[str, list[str], str]] = []
                subject = self._node(triples)
                self._properties(subject, triples)
                pieces += (pattern for triple in triples for pattern in self._patterns(*triple, graph_of))
        return [*pieces, self._take()]

    def _constraint(self) -> list[_Piece]:
        pieces: list[_Piece] = [self._take()] if self._next == "NOT" else []
        if self._next == "EXISTS":
            return [*pieces, self._take(), *self._group()]
        if self._kind in ("word", "name", "iri"):
            pieces.append(self._take())
        return pieces + self._expression()

    def _node(self, triples: list[tuple[str, list[str], str]]) -> str:
        kind = self._kind
        if self._skip("["):
            self._properties(node := self._fresh(), triples)
            self._take("]")
            return node
        if kind == "blank":
            return f"?{_OURS}b{self._take()[2:]}"
        if kind == "string":
            text = self._take()
            if self._skip("^^"):
                return f"{text}^^{self._take()}"
            return text + self._take() if self._kind == "language" else text
        return self._take() if kind in ("iri", "name", "variable", "number") else self._take("TRUE", "FALSE")

    def _properties(self, subject: str, triples: list[tuple[str, list[str], str]]) -> None:
        while self._kind in ("iri", "name", "variable") or self._next in ("A", "^", "!", "("):
            path = [self._take()] if self._kind == "variable" else self._path()
            triples.append((subject, path, self._node(triples)))
            while self._skip(","):
                triples.append((subject, path, self._node(triples)))
            if self._next != ";":
                return
            while self._skip(";"):
                pass

    def _path(self) -> list[str]:
        words = []
        while self._next in ("^", "!"):
            words.append(self._take())
        if self._next == "(":
            words += [self._take(), *self._path(), self._take(")")]
        else:
            words.append(self._take() if self._kind in ("iri", "name") else self._take("A"))
        if self._kind == "number" and self._next[0] == "+":  # a sign, or a path's modifier
            raise _Unsupported
        if self._next in ("*", "+", "?"):
            words.append(self._take())
        return [*words, self._take(), *self._path()] if self._next in ("/", "|") else words

    def _patterns(self, subject: str, path: list[str], value: str, graph_of: dict[str, str]) -> Iterator[str]:
        """Write each step of a path. A step of several triples may cross graphs, so it stays as it is."""
        steps = _steps(path)
        for step, (start, end) in zip(
            steps, pairwise([subject, *(self._fresh() for _ in steps[1:]), value]), strict=True
        ):
            if len(step) == 2 and step[0] == "^":
                start, step, end = end, step[1:], start
            if step[1:]:
                yield f"{start} {' '.join(step)} {end} ."
                continue
            if len(self._graphs) == _MOST_PATTERNS:
                raise _Unsupported
            self._graphs.append(graph := self._fresh())
            for term in (start, step[0], end):
                if term[0] in "?$":
                    graph_of.setdefault(term[1:], graph)
            yield f"{{ FILTER({READABLE}({graph})) GRAPH {graph} {{ {start} {step[0]} {end} }} }}"


def _steps(path: list[str]) -> list[list[str]]:
    """Split a sequence. Any other path is one step."""
    steps: list[list[str]] = [[]]
    depth = 0
    for word in path:
        depth += (word == "(") - (word == ")")
        if word == "|" and not depth:
            return [path]
        if word == "/" and not depth:
            steps.append([])
        else:
            steps[-1].append(word)
    return steps
