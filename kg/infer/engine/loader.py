"""The rule files: those that ship, and those in the store's `rules/`."""

import hashlib
from functools import cache
from pathlib import Path

from msgspec import Struct

from kg.infer.engine.clauses import Rule
from kg.infer.engine.parsing import parse_rule
from kg.rdf.ontology import ontology
from kg.store.folder import StoreFolder

_SHIPPED = Path(__file__).parent.parent / "rules"
BUILT_IN = "built-in"
"""The name under which the shipped rules and ontology are recorded as applied."""


class RuleFile(Struct, frozen=True):
    """A user's rule. Its name is its path in the store's folder, so it cannot be that of a built-in one."""

    name: str
    text: str
    problem: str | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.problem} {self.text}".encode()).hexdigest()


@cache
def built_in_rules() -> dict[str, Rule]:
    return {name: parse_rule(name, text) for name, text in _shipped().items()}


@cache
def built_in_digest() -> str:
    return hashlib.sha256(f"{ontology().digest} {_shipped()}".encode()).hexdigest()


def users_rules(folder: StoreFolder) -> dict[str, RuleFile]:
    rules = folder.path / "rules"
    paths = sorted(path for path in rules.glob("*.rq") if path.name[0] != ".") if rules.is_dir() else []
    return {file.name: file for file in map(_read, paths)}


@cache
def _shipped() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_SHIPPED.glob("*.rq"))}


def _read(path: Path) -> RuleFile:
    name = "rules/" + path.name.encode(errors="backslashreplace").decode()
    try:
        return RuleFile(name, path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        return RuleFile(name, "", "it is not UTF-8 text. Save it as UTF-8.")
    except OSError as error:
        return RuleFile(name, "", f"it cannot be read: {error.strerror}")
