"""Finds the rules of `kg.toml` that cover a place and would not cover it after a move."""

import glob
import json
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.ingest.describe.withholding import LakeRules
from kg.model.errors import Conflict
from kg.model.settings import CrawlSettings, RuleSettings, Settings
from kg.rdf import iris
from kg.rdf.locations import child, plain_path, shown
from kg.rdf.moves import Move

_WILDCARD = re.compile(r"\*+|\?|\[([^!^])[^]]*]|\[[^]]+]")


def check_rules(settings: Settings, move: Move, roots: tuple[list[str], list[str]], known: Iterable[str]) -> list[str]:
    """Refuse a move after which something would no longer be ignored or withheld. Return a warning for each other rule.

    `roots` are those before and after, and `known` has the IRIs of what moves.
    """
    before, after = (LakeRules(settings, [*filter(None, each)]) for each in roots)
    lost: dict[str, str] = {}
    warnings: dict[str, str] = {}
    is_file = (known := list(known)) == [move.old]

    def examples(pattern: str) -> Iterator[tuple[str, str]]:
        return iter([(move.old, _pattern(move.new))]) if is_file else _examples(pattern, move)

    for pattern in settings.crawl.ignore:
        alone = LakeRules(Settings(crawl=CrawlSettings(ignore=(pattern,))), [*filter(None, roots[0])])
        for location, proposal in examples(pattern):
            if _ignores(alone, location) and not _ignores(after, move.place(location)):
                lost.setdefault(pattern, f"add {_quoted(proposal)} to `ignore`, beside {_quoted(pattern)}")
    for number, rule in enumerate(settings.rule):
        withholds = False in (rule.values, rule.statistics)
        files = ((iri, _pattern(move.iri(iri))) for iri in known) if withholds else ()
        for location, proposal in (*examples(rule.match), *files):
            was, now = _covering(before, location), _covering(after, move.iri(location))
            if number in was and _effect(rule) not in (_effect(settings.rule[each]) for each in now):
                advice = f"give the rule for {_quoted(rule.match)} a copy with match = {_quoted(proposal)}"
                (lost if withholds else warnings).setdefault(rule.match, advice)
                break
    if lost:
        cause = f"what kg.toml ignores or withholds at {shown(move.old)} would be stored at {shown(move.new)}"
        raise Conflict(
            f"refused, nothing changed: {cause}", "\n    ".join(["Edit it, and move again:", *lost.values()])
        )
    return [f"a rule of kg.toml does not cover the new place; before you crawl, {each}" for each in warnings.values()]


def _examples(pattern: str, move: Move) -> Iterator[tuple[str, str]]:
    """Yield locations under the old place that a pattern may cover, each with a pattern for it at the new place.

    What is ignored is unknown to the store, so they are made from each ending of the pattern itself.
    """
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    for start in reversed(range(len(names) + 1)):
        ending = "/".join(names[start:])
        location = child(move.old, _WILDCARD.sub(lambda found: found[1] or "_", ending)).rstrip("/")
        yield location, f"{_pattern(move.new)}/{ending}".rstrip("/")


def _ignores(lake: LakeRules, location: str) -> bool:
    return any(lake.at(location).ignores(location, folder=kind) for kind in (False, True))


def _covering(lake: LakeRules, iri: str) -> set[int]:
    location, fragment = iris.fragment_of(NamedNode(iri))
    rules, names = lake.at(location), [name for _, name in fragment]
    return rules.covering(location, names) | rules.covering(location, names, folder=True)


def _effect(rule: RuleSettings) -> object:
    """Return what must still hold: all that a rule withholds, or else all that it sets."""
    withheld = (rule.values is False, rule.statistics is False)
    return withheld if any(withheld) else replace(rule, match="*")


def _pattern(location: str) -> str:
    return glob.escape(plain_path(location))


def _quoted(pattern: str) -> str:
    return json.dumps(pattern, ensure_ascii=False)
