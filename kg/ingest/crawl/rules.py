"""What the settings say of each file: whether it is crawled, where it belongs and how it is read."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct, structs

from kg.api.crawling import Placement
from kg.ingest.crawl.globs import Glob
from kg.model.errors import BadInput
from kg.model.reading import ReadOptions
from kg.model.settings import Settings
from kg.rdf.locations import name_of, relative_path


class Ruling(Struct, frozen=True):
    """The joint effect of some rules."""

    options: ReadOptions
    area: str | None
    projects: tuple[str, ...] | None
    object_type: str | None
    inference_off: tuple[str, ...]


class Rules:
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
        self._rulings: dict[tuple[int, ...], Ruling] = {}
        self._homes: dict[str, tuple[str | None, tuple[str, ...]]] = {}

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
        ruling = self._ruling(numbers)
        area, projects = (None, ()) if location == self.base else self._home(path.rpartition("/")[0])
        if folder and area is None:
            area = self._areas.get(name_of(location).casefold())
        placement = Placement(
            path=path,
            area=ruling.area or area,
            projects=projects if ruling.projects is None else ruling.projects,
            object_type=ruling.object_type,
            inference_off=ruling.inference_off,
        )
        return placement, ruling.options

    def for_part(self, location: str, dataset: str) -> ReadOptions:
        """A part follows its Dataset's rules too, even where that is the base, whose name is in no other path."""
        own = self._matching(relative_path(self.base, location), location)
        inherited = self._matching(self._base_name + "/", dataset + "/") if dataset == self.base else ()
        return self._ruling(tuple(sorted({*own, *inherited}))).options

    def _matching(self, path: str, location: str) -> tuple[int, ...]:
        return tuple([number for number, glob in enumerate(self._globs) if glob.covers(path, location)])

    def _ruling(self, numbers: tuple[int, ...]) -> Ruling:
        if numbers not in self._rulings:
            keys: dict[str, Any] = {}
            switches: dict[str, bool] = {}
            for number in numbers:
                keys |= _given(self._rules[number])
                switches |= _given(self._rules[number].infer)
            off = tuple(sorted(kind for kind, on in switches.items() if not on))
            options = ReadOptions(**{key: keys[key] for key in ReadOptions.__struct_fields__ if key in keys})
            self._rulings[numbers] = Ruling(
                options, keys.get("area"), keys.get("projects"), keys.get("object_type"), off
            )
        return self._rulings[numbers]

    def _home(self, folder: str) -> tuple[str | None, tuple[str, ...]]:
        """The area and project that the names of the folders imply."""
        if folder not in self._homes:
            names = [self._base_name, *filter(None, folder.split("/"))]
            at = next((at for at, name in enumerate(names) if name.casefold() in self._areas), 0)
            self._homes[folder] = self._areas.get(names[at].casefold()), tuple(names[at + 1 : at + 2])
        return self._homes[folder]


def _given(section: Struct) -> dict[str, Any]:
    return {key: value for key, value in structs.asdict(section).items() if value is not None}
