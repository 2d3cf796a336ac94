"""Define the wrapper: a plugin that turns the bytes of one kind of file into a Reading."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import ClassVar

from kg.ingest.wrappers.source import Source
from kg.model.reading import Reading


class Specificity(IntEnum):
    """Ranks how much it proves that a wrapper applies. Wrappers are tried from the highest down."""

    FALLBACK = 0
    """Nearly any file would do, as for plain text."""
    RESEMBLANCE = 1
    """The content looks right, as for delimited text."""
    SIGNATURE = 2
    """Magic bytes or a grammar prove the format, so a file that then fails to read is corrupt."""
    REFINEMENT = 3
    """A special case of another format, as GeoJSON is of JSON. On failure the general wrapper has its turn."""


class Wrapper(ABC):
    """Reads one family of formats. One instance, made without arguments, serves every file of a process."""

    name: ClassVar[str]
    """The name in rules and in the `lake_kg.wrappers` entry point."""
    extensions: ClassVar[tuple[str, ...]] = ()
    """Lower case and without the dot. A file so named that no wrapper can read is reported as corrupt."""
    specificity: ClassVar[Specificity] = Specificity.RESEMBLANCE

    @abstractmethod
    def applies(self, source: Source) -> bool:
        """Decide from `source.head` whether to try this wrapper. Every file is asked, so import nothing heavy."""

    @abstractmethod
    def read(self, source: Source) -> Reading:
        """Read the whole file in bounded memory, and raise `Unreadable` with the cause if it is corrupt."""
