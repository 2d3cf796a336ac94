"""Apply the rules of `kg.toml` to each file: whether it is crawled, where it belongs and how it is read."""

import re
from collections.abc import Collection
from itertools import product
from typing import Any

from msgspec import Struct, structs

from kg.api.crawling import Placement
from kg.model.errors import BadInput
from kg.model.reading import ReadOptions
from kg.model.settings import Settings
from kg.rdf.locations import decoded, name_of, normalise, relative_path

_ABSOLUTE = re.compile(r"/|[A-Za-z][A-Za-z0-9+.-]*://")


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


class PathRules:
    """Applies a store's settings to the locations under one base."""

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
        """Find a Dataset's placement and options. A table also follows the rules of the database it is `within`."""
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
        """Find a part's options. Its Dataset's rules apply too, even for the base, whose name is in no other path."""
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
        """Return the area and project that the names of the folders imply."""
        if folder not in self._implied:
            names = [self._base_name, *filter(None, folder.split("/"))]
            at = next((at for at, name in enumerate(names) if name.casefold() in self._areas), 0)
            self._implied[folder] = self._areas.get(names[at].casefold()), tuple(names[at + 1 : at + 2])
        return self._implied[folder]


def _given(section: Struct) -> dict[str, Any]:
    return {key: value for key, value in structs.asdict(section).items() if value is not None}
