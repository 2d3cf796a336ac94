"""Finds wrappers, built-in or not, through their entry points."""

from functools import cache
from importlib.metadata import entry_points

from msgspec import Struct

from kg.ingest.wrappers.wrapper import Wrapper

GROUP = "lake_kg.wrappers"


class Plugins(Struct, frozen=True):
    """The wrappers that loaded, and why each of the others did not, by name."""

    wrappers: dict[str, Wrapper]
    faults: dict[str, str]


def registered_names() -> list[str]:
    """The name of every entry point, found without importing any."""
    return sorted(entry_points(group=GROUP).names)


@cache
def load_plugins() -> Plugins:
    """Load every wrapper, once for the process."""
    plugins = Plugins({}, {})
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value)):
        try:
            wrapper = entry.load()()
            if not isinstance(wrapper, Wrapper):
                raise TypeError("it is no subclass of Wrapper")
            if wrapper.name != entry.name:
                raise ValueError(f'its class has the name "{wrapper.name}"')
            if plugins.wrappers.setdefault(entry.name, wrapper) is not wrapper:
                raise ValueError("another wrapper has that name")
        except (Exception, SystemExit) as error:  # noqa: BLE001 - importing a plugin runs any code
            plugins.faults[entry.name] = (
                f'wrapper "{entry.name}" ({entry.value}) cannot be loaded: {type(error).__name__}: {error}; '
                "repair or uninstall its package"
            )
    return plugins
