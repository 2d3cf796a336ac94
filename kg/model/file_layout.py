"""How a table's files are written, as far as another program must know it to read the same rows."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

TEXT_FORMATS = ("csv", "tsv", "json", "jsonl")


class FileLayout(Struct, frozen=True, omit_defaults=True):
    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    skip: int = 1
    """How many lines lie above the first row of data."""
    encoding: str | None = None
    """`utf-8`, `utf-16` or `latin-1`. Plain ASCII has none."""
    compression: str | None = None
    """Set only where the file's name does not tell it."""
    spelled: tuple[str, ...] = ()
    """The columns whose numbers or dates are written for people, as `1.234,5` and `3 May 2031` are."""
    untidy: tuple[str, ...] = ()
    """The other columns with cells that a plain cast refuses, such as `-` for a missing number."""
    dotted: tuple[str, ...] = ()
    """The names with a dot that are no paths into nested values."""
    by_name: bool = False
    """Whether the files differ in their columns, which are then told by each one's header."""
    holds_keys: bool = False
    """Whether the files have every partition key as a column, so that their folders add none."""
    obstacle: str | None = None
    """Why these settings are not enough to read it."""
    header: int = 0
    """A hash of the columns' names. It is not stored in the graph."""
    has_odd_header: bool = False
    """Whether the names are other than the cells of the line above the data."""
    is_respelt: bool = False
    """Whether the files write some name in different letter case."""

    def merge(self, other: "FileLayout") -> "FileLayout":
        """Find the layout that holds for two parts."""
        differing = [
            word
            for word, values in (
                ("delimiter", {self.delimiter, other.delimiter}),
                ("quotes", {(self.quote, self.escape), (other.quote, other.escape)}),
                ("header", {self.skip, other.skip}),
                ("encoding", {self.encoding, other.encoding} - {None}),
                ("encoding", {self.encoding == "utf-16", other.encoding == "utf-16"}),
                ("compression", {self.compression, other.compression}),
            )
            if len(values) > 1
        ]
        by_name = self.by_name or other.by_name or self.header != other.header
        is_odd = self.has_odd_header or other.has_odd_header
        differing += ["header"] * (by_name and is_odd)
        return replace(
            self,
            encoding=self.encoding or other.encoding,
            spelled=tuple(sorted({*self.spelled, *other.spelled})),
            untidy=tuple(sorted({*self.untidy, *other.untidy})),
            dotted=tuple(sorted({*self.dotted, *other.dotted})),
            by_name=by_name,
            has_odd_header=is_odd,
            is_respelt=self.is_respelt or other.is_respelt,
            obstacle=self.obstacle
            or other.obstacle
            or next((f"its files differ in their {w}" for w in differing), None),
        )

    def obstructed(self, why: str) -> "FileLayout":
        """Give it an obstacle, unless it has one."""
        return replace(self, obstacle=self.obstacle or why)

    def text(self) -> str:
        """Write the literal of `kg:fileLayout`."""
        return msgspec.json.encode(replace(self, header=0)).decode()

    @classmethod
    def parse(cls, text: str | None) -> "FileLayout | None":
        try:
            return msgspec.json.decode(text, type=cls) if text else None
        except (msgspec.DecodeError, RecursionError):
            return None
