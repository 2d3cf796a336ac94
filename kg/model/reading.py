"""What reading a file yields: plain records, with nothing of RDF in them."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from kg.model.documentation import Passage
from kg.model.domains import Evidence
from kg.model.file_layout import FileLayout

Structure = Literal["structured", "semi-structured", "unstructured"]
Datatype = Literal[
    "string", "boolean", "integer", "decimal", "double", "date", "dateTime", "time", "duration", "base64Binary"
]
"""Local names of XSD datatypes."""
Bounds = tuple[float, float, float, float]
"""West, south, east and north."""
SAMPLE_SIZE = 50
"""How many of a column's distinct values are tried against the Domains."""
LONGEST_TEXT = 100_000
"""How many characters of a document, or of a table's long texts, are kept for search."""
TABLE_MARK = ":"
"""Stands between a sheet's name, which cannot hold it, and the number of a further table on that sheet."""


class Wanted(Struct, frozen=True):
    """The cells that a reading is to keep, in `Column.cells`."""

    within: tuple[str, ...] = ()
    """The names of the members, and of the sheet or table, that lead to them."""
    columns: frozenset[str] | None = None
    """Case-folded. `None` is all."""
    rows: int | None = None
    on_disk: bool = False
    """Whether they go to temporary files, so that any number fit."""

    def has_column(self, name: str) -> bool:
        # A part without a header learns its names only after it is read.
        return self.columns is None or name.casefold() in self.columns or name.startswith("column_")


class ReadOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to read a file. `None` leaves the choice to detection."""

    wrapper: str | None = None
    statistics: bool = True
    """Without statistics a column has a name and a type, and nothing else."""
    values: bool = True
    """Without values a column has no minimum, maximum or frequent values, and no remark quotes a cell."""
    personal_values: bool = False
    """Whether a column of a personal Domain keeps its minimum, maximum and frequent values."""
    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    footer_rows: int | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    records: str | None = None
    """The path to the rows in a JSON document, or `.` if the document is the row."""
    orient: Literal["columns", "index"] | None = None
    """Whether the outer keys of a JSON object of objects name the columns, or label the rows."""
    last_year: int | None = None
    """The latest year that two digits can mean."""
    wanted: Wanted | None = None
    """Set only when rows are loaded."""
    truths: tuple[str, ...] = ()
    """Marks the columns that have both `yes` and `no` in some part of the table, as `truth_mark` does."""
    pooled: bool = False
    """Set for the later parts of a group, which need no first rows, and whose values are measured together."""

    def skips(self, name: str) -> bool:
        """Tell whether a member, a sheet or a table need not be read."""
        wanted = self.wanted.within[:1] if self.wanted else ()
        return any(name not in (each, each.rpartition(TABLE_MARK)[0]) for each in wanted)


class Remark(Struct, frozen=True, omit_defaults=True):
    """Something that was assumed in order to read a file.

    An ambiguous remark marks a choice that the file itself does not settle; its text names the setting that does.
    """

    text: str
    ambiguous: bool = False
    quoted: tuple[tuple[str, str], ...] = ()
    """The label and the text of each row that was set aside. The gate adds to `text` what may be shown of them."""


NO_HEADER = Remark(
    "The first row looks like data, so the columns are numbered. Set `header_rows` if that is wrong.", True
)


class Spread(Struct, kw_only=True, omit_defaults=True):
    """Where the numbers of a column lie."""

    count: int = 0
    mean: float
    deviation: float | None = None
    """The standard deviation of a sample. One number has none."""
    quartiles: list[float]
    is_estimate: bool = False
    """Whether the quartiles are estimates."""
    points: bytes = b""
    """A few numbers and then their counts, as doubles, from which a feed's quartiles are merged."""
    are_points_merged: bool = False


class Column(Struct, kw_only=True, omit_defaults=True):
    """One attribute. Minimum and maximum are XSD lexical forms of `datatype`."""

    name: str
    datatype: Datatype = "string"
    unit: str | None = None
    description: str | None = None
    dimensions: str | None = None
    """Of an array, such as `time=12, lat=180`."""
    nulls: int | None = None
    distinct: int | None = None
    minimum: str | None = None
    maximum: str | None = None
    spread: Spread | None = None
    symbol: str | None = None
    """The currency or the percent sign that its numbers are written with."""
    is_all_null: bool = False
    """Whether each cell is blank or spells a null, as `NA` does. Such a part says nothing of its table's type."""
    frequent: list[tuple[str, int]] = []
    """Values with their counts, the most frequent first."""
    first: list[str | None] = []
    """The cells of the first few rows, clipped, for the preview."""
    texts: list[str] = []
    """Distinct values of a column of long text, for search."""
    histogram: list[int] = []
    """Counts in bins of equal width from the minimum to the maximum, for numbers and dates."""
    sample: list[str | int | float] = []
    """A few distinct values, on which Domains are tried. They never leave the process that reads the file."""
    sketch: bytes = b""
    tokens: bytes = b""
    """Hashes of the words in the values, by which similar Datasets are found."""
    row_hashes: bytes = b""
    """Hashes of the first cells in the order of the rows, by which keys of several columns are found."""
    primary_key: bool = False
    references: list[tuple[str, str]] = []
    """The location of the table and the name of the column that each declared foreign key points to."""
    local_references: list[tuple[int, int]] = []
    """The same within one file, as the places of the table among its tables and of the column among its columns."""
    key_numbers: list[int] = []
    """A number for each declared foreign key of several columns that this one is part of."""
    cells: Any = None
    """The `KeptCells` of a reading that was asked for them. They never leave the process that reads the file."""
    unmeasured: Any = None
    """The counted values of a pooled part, until its group measures them. They never leave that process either."""

    def withhold(self) -> None:
        """Forget all that shows a value."""
        self.minimum = self.maximum = self.spread = None
        self.frequent, self.first, self.histogram, self.texts = [], [], [], []
        self.row_hashes = self.row_hashes[:1]  # Guesses would turn the hashes back into rows. The role stays.


class Shape(Struct, frozen=True):
    """One distinct set of fields among the documents of a file."""

    columns: tuple[str, ...]
    documents: int


class Table(Struct, kw_only=True, omit_defaults=True):
    """Columns in order, with names that are unique and not blank. `name` is set where a file can hold several."""

    name: str | None = None
    qualified_name: str | None = None
    """How jobs name the table. One that has such a name is a Dataset of its own even as a file's only table."""
    digest: str | None = None
    """Of a database's table: changes with its own columns and rows, where the file changes with those of any."""
    rows: int | None = None
    columns: list[Column] = []
    shapes: list[Shape] = []
    evidence: Evidence | None = None
    """Set by the crawler, not by a wrapper: how the columns' samples fit each Domain."""
    remarks: list[Remark] = []
    proven: list[str] = []
    """The notations, such as `day first`, that alone fit some column."""
    open: list[str] = []
    """The notations that were chosen for a column which also fits their rival, with no proof in this table."""
    layout: FileLayout = FileLayout()
    passages: list[Passage] = []
    """Of a data dictionary: what it says of other tables."""


class GraphSummary(Struct, kw_only=True):
    """What an RDF file holds, as VoID tells it. Each list has IRIs, the most used first, and may be cut."""

    triples: int
    class_count: int | None = None
    property_count: int | None = None
    classes: list[tuple[str, int]] = []
    """Each with its number of entities."""
    properties: list[tuple[str, int]] = []
    """Each with its number of triples."""
    vocabularies: list[str] = []


class Member(Struct):
    """A file in an archive. It has no checksum if it could not be unpacked."""

    name: str
    size: int
    checksum: str | None
    reading: "Reading"


class Reading(Struct, kw_only=True, omit_defaults=True):
    """All that is known of one file's content. Without tables, the file is a black box."""

    format: str
    """A short lower-case name such as `csv`, `jsonl` or `parquet`, without the compression."""
    structure: Structure = "unstructured"
    category: Literal["file", "folder", "database", "table"] = "file"
    compression: str | None = None
    wrapper: str | None = None
    tables: list[Table] = []
    graph: GraphSummary | None = None
    tokens: bytes = b""
    """Hashes of the words of a document that has no columns."""
    title: str | None = None
    keywords: list[str] = []
    words: list[tuple[str, int]] = []
    """A document's bag of words: the commonest, with their counts."""
    text: str = ""
    """The words of a document, for search. Its first 100,000 characters are kept, unless `values` is off."""
    language: str | None = None
    """The ISO 639 code of a document's language."""
    crs: str | None = None
    bounds: Bounds | None = None
    facets: dict[str, str] = {}
    """What the file says of itself, such as global attributes or the width of a picture."""
    passages: list[Passage] = []
    """Of a README or a sidecar: what it says of the tables beside it."""
    members: list[Member] = []
    needs: list[str] = []
    """Modules that are not installed, and would tell more of the file or of its members."""
    remarks: list[Remark] = []
    error: str | None = None
    """Why the file could not be read."""

    def with_members(self) -> Iterator[tuple[tuple[str, ...], "Reading"]]:
        """This reading and those within it, each with the names of the members that lead to it."""
        yield (), self
        for member in self.members:
            yield from (((member.name, *names), inner) for names, inner in member.reading.with_members())


def polygon(bounds: Bounds) -> str:
    """A bounding box in WKT."""
    west, south, east, north = (f"{edge:.15g}" for edge in bounds)
    return f"POLYGON(({west} {south}, {east} {south}, {east} {north}, {west} {north}, {west} {south}))"
