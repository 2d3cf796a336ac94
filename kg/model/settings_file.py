"""Reads `kg.toml`, and again whenever it has changed."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path

import msgspec

from kg.model.errors import BadInput
from kg.model.settings import Settings


class SettingsFile:
    """Gives the settings as `kg.toml` has them now. `adjust` lays command-line flags over the file."""

    def __init__(self, path: Path, adjust: Callable[[Settings], Settings] | None = None) -> None:
        self._path = path
        self._adjust = adjust
        self._loaded: tuple[object, Settings] | None = None

    def __call__(self) -> Settings:
        try:
            status = self._path.stat()
            fingerprint: object = (status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            fingerprint = None
        if self._loaded is None or self._loaded[0] != fingerprint:
            settings = load_settings(self._path)
            self._loaded = (fingerprint, self._adjust(settings) if self._adjust else settings)
        return self._loaded[1]


def load_settings(path: Path) -> Settings:
    """Read a settings file. A missing file gives the defaults."""
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Settings)
    except FileNotFoundError:
        return Settings()
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        cause = re.sub(r"`\$\.", "`", str(error)).replace("Object contains unknown field", "unknown setting")
        remedy = "Correct the file; docs/reference.md lists every setting."
        if cause.startswith("Cannot declare"):
            remedy = "A [heading] may appear only once. Move these settings under the first, and delete the second."
        raise BadInput(f"{path}: {cause}", remedy) from error
