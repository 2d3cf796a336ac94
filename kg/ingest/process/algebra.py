"""Parses the algebra of Operators, such as `big <- AGGR(JOIN((a, b), (a.id = b.id)), id, count(id))`.

An argument is any text with balanced brackets, and is not interpreted.
"""

import re
from typing import NoReturn

from msgspec.structs import replace

from kg.api.processes import OPERATORS
from kg.ingest.process.steps import MAX_STEPS, Operand, Step
from kg.model.errors import BadInput

MAX_CHARACTERS = 100_000
MAX_DEPTH = 100
# The paper that defines the algebra spells its one example of CALC so.
_SPELLINGS = {"CLAC": "CALC"}
_TARGETS = {
    "Structured": "structured relational table csv tsv parquet orc avro",
    "SemiStructured": "semistructured json jsonl ndjson xml yaml",
    "Unstructured": "unstructured text txt pdf image",
}
_STRUCTURE_OF = {target: structure for structure, targets in _TARGETS.items() for target in targets.split()}
_USAGE = "Write OPERATOR(input, argument) or JOIN((a, b), (condition)); `name <- ...` names a result."

_SPACE = re.compile(r"\s*")
_NAME = re.compile(r"""<([^<>\s-][^<>\s]*)>|"([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|((?:[\w./{}$#@*-]|:(?!=))+)""")
_ARROW = re.compile(r"<-|←|:?=")
_SHARE = re.compile(r"(?:\d+(?:\.\d+)?\s*%?|total)\s*\)|[(\[]", re.IGNORECASE)
# An apostrophe within a word, or one that nothing closes, opens no string.
_IN_ARGUMENT = re.compile(r"""(?<!\w)'(?:[^'\n]|'')*'|"[^"\n]*"|[()\[\]{}]""")
_CLOSER = {"(": ")", "[": "]", "{": "}"}


def parse_expression(text: str) -> list[Step]:
    """Parse an expression into Steps, in the order in which they run. `BadInput` gives the position of an error."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"is longer than {MAX_CHARACTERS:,} characters", "Split it into sub-processes.")
    return _Parser(text).script()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._steps: list[Step] = []
        self._named: dict[str, int] = {}

    def script(self) -> list[Step]:
        while True:
            self._statement()
            self._take(";")
            if self._skip() == len(self._text):
                return self._steps

    def _statement(self) -> None:
        start = self._skip()
        name = self._name("an operator")
        if arrow := _ARROW.match(self._text, self._skip()):
            self._at = arrow.end()
            start = self._skip()
            last = self._call(self._name("an operator"), start, 1)
            self._steps[last] = replace(self._steps[last], result=name)
            self._named[name] = last
        else:
            self._call(name, start, 1)

    def _call(self, word: str, start: int, depth: int) -> int:
        operator = _SPELLINGS.get(word.upper(), word.upper())
        if operator not in OPERATORS:
            self._fail(f"{word[:40]!r} is none of the operators {', '.join(OPERATORS)}", start)
        if depth > MAX_DEPTH:
            self._fail(f"operators are nested more than {MAX_DEPTH} deep", start)
        self._expect("(")
        inputs = self._inputs(operator, depth)
        if (operator in ("MERGE", "JOIN")) != (len(inputs) > 1):
            self._fail(f"{operator} takes {'one input' if inputs[1:] else 'at least two inputs'}", start)
        argument = self._argument() if self._take(",") else ""
        self._expect(")", "',' or ')'")
        if operator == "CALC" and not argument:
            self._fail("CALC needs a function after its input", start)
        if len(self._steps) == MAX_STEPS:
            self._fail(f"there are more than {MAX_STEPS} Steps", start)
        structure = _STRUCTURE_OF.get(re.sub(r"[\W_]", "", argument).lower()) if operator == "FMT" else None
        self._steps.append(Step(operator, tuple(inputs), argument, structure=structure))
        return len(self._steps) - 1

    def _inputs(self, operator: str, depth: int) -> list[Operand]:
        bracketed = self._take("(")
        inputs = [self._operand(depth)]
        while (bracketed or self._lists_another(operator, len(inputs))) and self._take(","):
            inputs.append(self._operand(depth))
        if bracketed:
            self._expect(")", "',' or ')'")
        return inputs

    def _lists_another(self, operator: str, count: int) -> bool:
        """Tell whether another input follows: `MERGE(a, b, c)` has three, and `MERGE(a, b, 10%)` has two."""
        if operator == "MERGE" and count > 1:
            return not _SHARE.match(self._text, self._after_space(self._skip() + 1))
        return operator in ("MERGE", "JOIN") and count == 1

    def _operand(self, depth: int) -> Operand:
        start = self._skip()
        name = self._name("a dataset or an operator")
        if self._text.startswith("(", self._skip()):
            return self._call(name, start, depth + 1)
        return self._named.get(name, name)

    def _argument(self) -> str:
        start = self._skip()
        opened: list[re.Match[str]] = []
        for mark in _IN_ARGUMENT.finditer(self._text, start):
            if mark[0] in _CLOSER:
                opened.append(mark)
            elif mark[0] in _CLOSER.values():
                expected = _CLOSER[opened[-1][0]] if opened else ")"
                if mark[0] != expected:
                    self._fail(f"expected {expected!r}, found {mark[0]!r}", mark.start())
                if not opened:
                    self._at = mark.start()
                    return self._text[start : self._at].rstrip() or self._unexpected("an argument")
                opened.pop()
        if opened:
            self._fail(f"this {opened[-1][0]!r} is never closed", opened[-1].start())
        self._at = len(self._text.rstrip())
        return self._unexpected("')'")

    def _name(self, wanted: str) -> str:
        found = _NAME.match(self._text, self._skip()) or self._unexpected(wanted)
        self._at = found.end()
        return next(filter(None, found.groups()))

    def _expect(self, mark: str, wanted: str | None = None) -> None:
        if not self._take(mark):
            self._unexpected(wanted or repr(mark))

    def _take(self, mark: str) -> bool:
        found = self._text.startswith(mark, self._skip())
        self._at += found
        return found

    def _skip(self) -> int:
        self._at = self._after_space(self._at)
        return self._at

    def _after_space(self, at: int) -> int:
        space = _SPACE.match(self._text, at)
        return space.end() if space else at

    def _unexpected(self, wanted: str) -> NoReturn:
        rest = self._text[self._at : self._at + 20]
        self._fail(f"expected {wanted}, found {repr(rest) if rest else 'the end'}", self._at)

    def _fail(self, fault: str, at: int) -> NoReturn:
        line, column = self._text.count("\n", 0, at) + 1, at - self._text.rfind("\n", 0, at)
        raise BadInput(f"is malformed at line {line}, column {column}: {fault}", _USAGE)
