"""The patterns of `kg.toml`, as regular expressions."""

import re
from collections.abc import Collection
from typing import Any

from msgspec import Struct, structs

from kg.api.crawling import Placement
from kg.model.errors import BadInput
from kg.model.reading import ReadOptions
from kg.model.settings import Settings
from kg.rdf.locations import decoded, name_of, normalise, relative_path

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")
_WILDCARD = re.compile(r"(\*+|\?|\[!?\]?[^\]]*\])")


class Glob:
    """A pattern that covers what it matches and all under it."""

    def __init__(self, pattern: str) -> None:
        self._absolute = bool(_ABSOLUTE.match(pattern))
        expression = _absolute(pattern) if self._absolute else _relative(pattern)
        end = "/" if pattern.endswith("/") else r"(?:/|\Z)"
        try:
            self._match = re.compile(expression + end, re.DOTALL).match
        except re.error as error:
            raise BadInput(f'kg.toml: "{pattern}" is not a glob: {error.msg}', "Correct the pattern.") from error

    def covers(self, path: str, location: str) -> bool:
        """Test a `kg:path` and its location. Those of a folder end in a slash."""
        return self._match(decoded(location) if self._absolute else path) is not None


def _relative(pattern: str) -> str:
    pattern = pattern.rstrip("/")
    return _translate(pattern.removeprefix("./") if "/" in pattern else f"**/{pattern}")


def _absolute(pattern: str) -> str:
    """The fixed start counts both resolved and as written, since data behind a link may go by either."""
    pattern = pattern.rstrip("/") or "/"
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start()) if wildcard else len(pattern)
    fixed, rest = pattern[:cut], pattern[cut:]
    written = f"file://{fixed}" if pattern.startswith("/") else decoded(fixed)
    resolved = decoded(normalise(fixed)) if fixed and not fixed.endswith("/") else written
    return f"(?:{re.escape(resolved)}|{re.escape(written)}){_translate(rest)}"


def _translate(pattern: str) -> str:
    *folders, last = pattern.split("/")
    start = "".join("(?:[^/]*/)*" if folder == "**" else _segment(folder) + "/" for folder in folders)
    return start + ("[^/]*" if last == "**" else _segment(last))


def _segment(segment: str) -> str:
    # The split puts the wildcards at the odd places.
    pieces = _WILDCARD.split(segment)
    return "".join(_wildcard(piece) if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))


def _wildcard(piece: str) -> str:
    if piece.startswith("*"):
        return ".*" if len(piece) > 1 else "[^/]*"
    if piece == "?":
        return "[^/]"
    members = re.escape(piece[1:-1].removeprefix("!")).replace(r"\-", "-")
    return f"(?!/)[{'^' if piece[1] == '!' else ''}{members}]"


class _Effect(Struct, frozen=True):
    """The joint effect of some rules."""

    options: ReadOptions
    area: str | None
    projects: tuple[str, ...] | None
    object_type: str | None
    inference_off: tuple[str, ...]


class PathRules:
    """The settings of a store, applied to the locations under one base."""

    def __init__(self, settings: Settings, base: str, wrappers: Collection[str]) -> None:
        for rule in settings.rule:
            if rule.wrapper and rule.wrapper not in wrappers:
                raise BadInput(
                    f'kg.toml: the rule for "{rule.match}" names the wrapper "{rule.wrapper}", which is not installed',
                    f"Install its plugin, or choose one of: {', '.join(sorted(wrappers))}.",
                )
        self.base = base
        self._base_name = name_of(base)
        self._rules = settings.rule
        self._globs = [Glob(rule.match) for rule in settings.rule]
        self._ignored = [Glob(pattern) for pattern in settings.crawl.ignore]
        self._areas = {name.casefold(): area for area, names in settings.areas.items() for name in names}
        self._effects: dict[tuple[int, ...], _Effect] = {}
        self._implied: dict[str, tuple[str | None, tuple[str, ...]]] = {}

    def ignores(self, location: str, *, folder: bool) -> bool:
        if not self._ignored or (folder and location == self.base):
            return False
        end = "/" if folder else ""
        path = relative_path(self.base, location)
        return any(glob.covers(path + end, location + end) for glob in self._ignored)

    def for_dataset(
        self, location: str, *, folder: bool = False, within: str | None = None
    ) -> tuple[Placement, ReadOptions]:
        """A table follows the rules of the database that it is `within` too."""
        path = relative_path(self.base, location)
        end = "/" if folder else ""
        numbers = self._matching(path + end, location + end)
        if within:
            numbers = tuple(sorted({*numbers, *self._matching(name_of(within) + "/", within + "/")}))
        effect = self._effect(numbers)
        area, projects = (None, ()) if location == self.base else self._implied_by(path.rpartition("/")[0])
        if folder and area is None:
            area = self._areas.get(name_of(location).casefold())
        placement = Placement(
            path=path,
            area=effect.area or area,
            projects=projects if effect.projects is None else effect.projects,
            object_type=effect.object_type,
            inference_off=effect.inference_off,
        )
        return placement, effect.options

    def for_part(self, location: str, dataset: str) -> ReadOptions:
        """A part follows its Dataset's rules too, even where that is the base, whose name is in no other path."""
        own = self._matching(relative_path(self.base, location), location)
        inherited = self._matching(self._base_name + "/", dataset + "/") if dataset == self.base else ()
        return self._effect(tuple(sorted({*own, *inherited}))).options

    def _matching(self, path: str, location: str) -> tuple[int, ...]:
        return tuple([number for number, glob in enumerate(self._globs) if glob.covers(path, location)])

    def _effect(self, numbers: tuple[int, ...]) -> _Effect:
        if numbers not in self._effects:
            keys: dict[str, Any] = {}
            switches: dict[str, bool] = {}
            for number in numbers:
                keys |= _given(self._rules[number])
                switches |= _given(self._rules[number].infer)
            off = tuple(sorted(kind for kind, on in switches.items() if not on))
            options = ReadOptions(**{key: keys[key] for key in ReadOptions.__struct_fields__ if key in keys})
            self._effects[numbers] = _Effect(
                options, keys.get("area"), keys.get("projects"), keys.get("object_type"), off
            )
        return self._effects[numbers]

    def _implied_by(self, folder: str) -> tuple[str | None, tuple[str, ...]]:
        """The area and project that the names of the folders imply."""
        if folder not in self._implied:
            names = [self._base_name, *filter(None, folder.split("/"))]
            at = next((at for at, name in enumerate(names) if name.casefold() in self._areas), 0)
            self._implied[folder] = self._areas.get(names[at].casefold()), tuple(names[at + 1 : at + 2])
        return self._implied[folder]


def _given(section: Struct) -> dict[str, Any]:
    return {key: value for key, value in structs.asdict(section).items() if value is not None}
