"""Apply the rules of `kg.toml` to each file: whether it is crawled, where it belongs and how it is read."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import product, takewhile
from typing import Any, NamedTuple
from urllib.parse import quote

from msgspec import Struct, structs

from kg.api.crawling import Placement
from kg.model.errors import BadInput
from kg.model.reading import ReadOptions
from kg.model.settings import RuleSettings, Settings
from kg.rdf.locations import child, decoded, folders_above, holds, name_of, normalise, relative_path

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")
_WITHHOLDING = ("statistics", "values")


class Glob:
    """Matches a pattern of `kg.toml` against a path and every folder above it."""

    def __init__(self, pattern: str) -> None:
        from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern as GitPattern

        self._absolute = bool(_ABSOLUTE.match(pattern))
        body, rest = pattern.rstrip("/"), ""
        if self._absolute:
            # The fixed start counts both resolved and as written, since data behind a link may go by either.
            wildcard = re.search(r"[*?]|\[.*]", body)
            cut = body.rfind("/", 0, wildcard.start()) if wildcard else len(body)
            fixed, rest = body[:cut], body[cut:]
            written = f"file://{fixed}" if pattern.startswith("/") else decoded(fixed)
            starts = [written, decoded(normalise(fixed)) if fixed and not fixed.endswith("/") else written]
        else:
            starts, rest = [""], body.removeprefix("./") if "/" in body else f"**/{body}"
        # To git, `a/*` covers nothing below the folders that it matches, so the pattern is given as a folder too.
        ends = ["/"] if pattern.endswith("/") else ["/", ""]
        globs = product(map(GitPattern.escape, starts), _git_spellings(rest), ends)
        try:
            regexes = [str(GitPattern.pattern_to_regex("/" + re.sub(" $", "[ ]", "".join(glob)))[0]) for glob in globs]
            # In kg.toml `[!x]` matches no slash, and `a/*` covers the folder `a/` itself.
            regex = re.sub(r"\[\^(?!/)", "(?!/)[^", "|".join(regexes)).replace("[^/]+", "[^/]*")
            self._search = re.compile(regex, re.DOTALL).search
        except (re.error, ValueError) as error:
            raise BadInput(f'kg.toml: "{pattern}" is not a glob: {error.args[0]}', "Correct the pattern.") from error

    def covers(self, path: str, location: str) -> bool:
        """Test a `kg:path` and its location. Those of a folder end in a slash."""
        return self._search(decoded(location) if self._absolute else path) is not None


def _glob(pattern: str) -> Glob:
    """Compile a pattern. An absolute one is compiled anew each time, since the links that it names may change."""
    return Glob(pattern) if _ABSOLUTE.match(pattern) else _relative_glob(pattern)


_relative_glob = lru_cache(4096)(Glob)


def _git_spellings(pattern: str) -> list[str]:
    """Spell a pattern for git, which takes a backslash for an escape and `**` within a name for `*`."""
    first, *others = re.split(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])", pattern.replace("\\", "\\\\"))
    return ["".join(each) for each in product([first], *(("*" + text, "*/**/*" + text) for text in others))]


class _Effect(Struct, frozen=True):
    """The combined settings of the rules that match one path."""

    options: ReadOptions
    area: str | None
    projects: tuple[str, ...] | None
    object_type: str | None
    inference_off: tuple[str, ...]
    feed: str | None
    layout: str | None
    sensitivity: float | None


class Limits(NamedTuple):
    """What a Dataset may keep."""

    statistics: bool = True
    values: bool = True


class _Matches(NamedTuple):
    """The numbers of the rules that cover a location."""

    exact: frozenset[int] = frozenset()
    wide: frozenset[int] = frozenset()
    """Those that withhold something, and would cover it under another root. Only what they withhold applies."""

    def __or__(self, other: "_Matches") -> "_Matches":
        return _Matches(self.exact | other.exact, self.wide | other.wide)


class PathRules:
    """Applies a store's settings to the locations under one base. `bases` are all that a `kg:path` has started from."""

    def __init__(
        self, settings: Settings, base: str, wrappers: Collection[str] | None = None, bases: Collection[str] = ()
    ) -> None:
        for rule in settings.rule:
            if rule.wrapper and wrappers is not None and rule.wrapper not in wrappers:
                raise BadInput(
                    f'kg.toml: the rule for "{rule.match}" names the wrapper "{rule.wrapper}", which is not installed',
                    f"Install its plugin, or choose one of: {', '.join(sorted(wrappers))}.",
                )
        self.base = base
        self._base_name = name_of(base)
        self._bases = {base, *bases}
        self._rules = settings.rule
        self._globs = [_glob(rule.match) for rule in settings.rule]
        self._ignored = [_glob(pattern) for pattern in settings.crawl.ignore]
        self._areas = {name.casefold(): area for area, names in settings.areas.items() for name in names}
        self._effects: dict[_Matches, _Effect] = {}
        self._implied: dict[str, tuple[str | None, tuple[str, ...]]] = {}
        self._withholding = {n: rule.match for n, rule in enumerate(settings.rule) if _withheld_by(rule)}
        self._has_grouping = any(rule.feed or rule.layout for rule in settings.rule)
        self._starts = self._bases.union(folders_above(base))
        self._links: dict[str, set[str]] = {}
        """By target, the links that lead to it."""
        for pattern in self._withholding.values():
            self._add_links_named_by(pattern)
        self._of_base = self._matching(base, "/") if self._has_grouping else _Matches()

    def add_link(self, link: str, target: str) -> None:
        """Note another name of a file or folder, so that a rule which withholds values under that name holds."""
        if link != target:
            self._links.setdefault(target, set()).add(link)

    def ignores(self, location: str, *, folder: bool, follow_links: bool = False) -> bool:
        """Test a location, or with `follow_links` also what it leads to, by its path from each base that holds it."""
        if not self._ignored or (folder and location == self.base):
            return False
        above = folders_above(location)
        # What lies outside the base goes by its path from the nearest folder that holds both.
        nearest = (
            self.base if holds(self.base, location) else next((a for a in above if holds(a, self.base)), "file://")
        )
        end = "/" if folder else ""
        paths = [relative_path(start, location) + end for start in {nearest, *self._bases.intersection(above)}]
        if any(glob.covers(path, location + end) for glob in self._ignored for path in paths):
            return True
        return follow_links and (target := _target_of(location)) != location and self.ignores(target, folder=folder)

    def for_dataset(
        self, location: str, *, folder: bool = False, within: str | None = None
    ) -> tuple[Placement, ReadOptions]:
        """Find a Dataset's placement and options. A table also follows the rules of the database it is `within`."""
        path, end = relative_path(self.base, location), "/" if folder else ""
        effect = self._effect(self._matching(location, end) | self._matching_database(within))
        area, projects = (None, ()) if location == self.base else self._implied_by(path.rpartition("/")[0])
        if folder and area is None:
            area = self._areas.get(name_of(location).casefold())
        placement = Placement(
            path=path,
            area=effect.area or area,
            projects=projects if effect.projects is None else effect.projects,
            object_type=effect.object_type,
            inference_off=effect.inference_off,
            arrives_as=None if effect.feed == "off" else effect.feed,
            sensitivity=effect.sensitivity,
        )
        return placement, self._limited_by_links(effect.options, location, end)

    def for_feed(self, location: str, folder: str, part: str) -> Placement:
        """Find a feed's placement. One that goes by a glob takes the rules of a part, and the area of its folder."""
        if location == folder:
            return self.for_dataset(location, folder=True)[0]
        effect = self._effect(self._matching(part))
        area, projects = self._implied_by("" if folder == self.base else relative_path(self.base, folder))
        return Placement(
            path=relative_path(self.base, location),
            area=effect.area or area,
            projects=projects if effect.projects is None else effect.projects,
            object_type=effect.object_type,
            inference_off=effect.inference_off,
            arrives_as=None if effect.feed == "off" else effect.feed,
            sensitivity=effect.sensitivity,
        )

    def grouping(self, location: str, *, folder: bool = False) -> tuple[str | None, str | None]:
        """Return the `feed` and `layout` that the rules give a location."""
        if not self._has_grouping:
            return None, None
        effect = self._effect(self._matching(location, "/" if folder else "") | self._of_base)
        return effect.feed, effect.layout

    def for_part(self, location: str, dataset: str) -> ReadOptions:
        """Find a part's options. Its Dataset's rules apply too, even for the base, whose name is in no other path."""
        inherited = self._matching(dataset, "/") if dataset == self.base else _Matches()
        return self._limited_by_links(self._effect(self._matching(location) | inherited).options, location, "")

    def within_file(self, location: str, names: Sequence[str]) -> Limits:
        """Find what the rules take from a member or a table, given the names that lead to it, and not from its file."""
        limits = Limits()
        for name in (location, *self._other_names(location)) if names and self._withholding else ():
            own, inner = self._matching(name), self._matching_within(name, names)
            if not (inner.exact | inner.wide) <= (own.exact | own.wide):
                options = self._effect(own | inner).options
                limits = Limits(limits.statistics and options.statistics, limits.values and options.values)
        return limits

    def covering(
        self, location: str, names: Sequence[str], *, folder: bool = False, within: str | None = None
    ) -> set[int]:
        """Return the numbers of the rules that have a say in a Dataset."""
        end = "/" if folder else ""
        own = self._matching(location, end) | self._matching_database(within)
        numbers = {*own.exact, *own.wide}
        others = [self._matching(name, end) for name in self._other_names(location)]
        for found in (*others, self._matching_within(location, names)):
            numbers |= self._withholding.keys() & (found.exact | found.wide)
        return numbers

    def _matching(self, location: str, end: str = "") -> _Matches:
        if not self._rules:
            return _Matches()
        path = relative_path(self.base, location) if holds(self.base, location) else name_of(location)
        exact = frozenset(n for n, glob in enumerate(self._globs) if glob.covers(path + end, location + end))
        wide = (n for n, each in self._withholding.items() if n not in exact and self._reaches(each, location, end))
        return _Matches(exact, frozenset(wide))

    def _matching_database(self, database: str | None) -> _Matches:
        return self._matching(database, "/") if database else _Matches()

    def _matching_within(self, location: str, names: Sequence[str]) -> _Matches:
        """A `kg:path` puts `#` before each name. A rule may also take the file for a folder."""
        matches = _Matches()
        for sign in ("#", "/") if names else ():
            matches |= self._matching(location + quote("".join(sign + name for name in names), errors="replace"))
        return matches

    def _reaches(self, pattern: str, location: str, end: str) -> bool:
        """Test whether a relative pattern would cover a location if another folder had been crawled."""
        if _ABSOLUTE.match(pattern):
            return False
        if not pattern.startswith("./"):
            return _glob(f"**/{pattern}").covers(decoded(location.partition("://")[2]).lstrip("/") + end, "")
        starts = self._starts.intersection(folders_above(location))
        return any(_glob(pattern).covers(relative_path(start, location) + end, "") for start in starts)

    def _limited_by_links(self, options: ReadOptions, location: str, end: str) -> ReadOptions:
        for name in self._other_names(location):
            other = self._effect(self._matching(name, end)).options
            options = structs.replace(options, **{key: False for key in _WITHHOLDING if not getattr(other, key)})
        return options

    def _other_names(self, location: str) -> set[str]:
        """List where a location really lies, and its names through the links that are known to lead there."""
        if not self._withholding:
            return set()
        target = _target_of(location)
        above = (target, *folders_above(target)) if self._links else ()
        names = {link + target.removeprefix(each) for each in above for link in self._links.get(each, ())}
        return {target, *names} - {location}

    def _add_links_named_by(self, pattern: str) -> None:
        """Follow the fixed start of a relative pattern, which may name a link whose target is crawled."""
        fixed = "/".join(takewhile(lambda name: not re.search(r"[*?[]", name), pattern.removeprefix("./").split("/")))
        for start in self._starts if fixed and not _ABSOLUTE.match(pattern) else ():
            link = child(start, fixed.rstrip("/"))
            self.add_link(link, _target_of(link))

    def _effect(self, matches: _Matches) -> _Effect:
        if matches not in self._effects:
            keys: dict[str, Any] = {}
            switches: dict[str, bool] = {}
            for number in sorted(matches.exact | matches.wide):
                rule = self._rules[number]
                if rule.layout and number in matches.exact:
                    keys.pop("feed", None)
                keys |= _given(rule) if number in matches.exact else _withheld_by(rule)
                switches |= _given(rule.infer) if number in matches.exact else {}
            off = tuple(sorted(kind for kind, on in switches.items() if not on))
            options = ReadOptions(**{key: keys[key] for key in ReadOptions.__struct_fields__ if key in keys})
            placed = (keys.get("area"), keys.get("projects"), keys.get("object_type"))
            self._effects[matches] = _Effect(
                options, *placed, off, keys.get("feed"), keys.get("layout"), keys.get("sensitivity")
            )
        return self._effects[matches]

    def _implied_by(self, folder: str) -> tuple[str | None, tuple[str, ...]]:
        """Return the area and project that the names of the folders imply."""
        if folder not in self._implied:
            names = [self._base_name, *filter(None, folder.split("/"))]
            at = next((at for at, name in enumerate(names) if name.casefold() in self._areas), 0)
            self._implied[folder] = self._areas.get(names[at].casefold()), tuple(names[at + 1 : at + 2])
        return self._implied[folder]


def _given(section: Struct) -> dict[str, Any]:
    return {key: value for key, value in structs.asdict(section).items() if value is not None}


def _withheld_by(rule: RuleSettings) -> dict[str, bool]:
    return {key: False for key in _WITHHOLDING if getattr(rule, key) is False}


def _target_of(location: str) -> str:
    return normalise(location) if location.startswith("file:///") else location
