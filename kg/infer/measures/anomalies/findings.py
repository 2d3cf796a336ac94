"""What a check finds, and how that is written in the graph: as a measurement in the Data Quality Vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyoxigraph import Literal, NamedNode

from kg.api.anomalies import AnomalyKind
from kg.infer.measures.anomalies.history import Arrival
from kg.rdf import iris
from kg.rdf.terms import Statement, Term, decimal
from kg.rdf.vocabulary import DQV, KG, RDF, XSD

METRICS: dict[AnomalyKind, NamedNode] = {
    "late": KG.LateMetric,
    "missing": KG.MissingMetric,
    "volume": KG.VolumeMetric,
    "duplicate": KG.DuplicateMetric,
    "nulls": KG.NullsMetric,
    "values": KG.ValuesMetric,
    "schema": KG.SchemaMetric,
}
KINDS = {metric: kind for kind, metric in METRICS.items()}
CERTAIN = 3.0
"""The score of what is plainly so, and has no distance to measure: a missing day or a lost column."""
_HIGHEST_SCORE = 99.0


@dataclass(kw_only=True)
class Finding:
    """One departure from a table's habits. A score of 1 is the edge of what is usual."""

    dataset: NamedNode
    key: str
    kind: AnomalyKind
    date: str
    time: str | None
    score: float
    value: float
    expected: str
    found: str
    column: str | None = None
    source: NamedNode | None = None
    """The partition or the version, unless it never came."""
    bounds: tuple[float, float] | None = None
    is_breaking: bool = False
    is_mended: bool = False

    @classmethod
    def at(
        cls, arrival: Arrival, kind: AnomalyKind, score: float, value: float, expected: str, found: str
    ) -> "Finding":
        return cls(
            dataset=arrival.dataset,
            key=arrival.key,
            kind=kind,
            date=arrival.date,
            time=arrival.time,
            source=arrival.nodes[0],
            score=abs(score),
            value=value,
            expected=expected,
            found=found,
        )

    @property
    def node(self) -> NamedNode:
        return measurement(self.dataset, self.kind, self.key, self.column)

    def statements(self) -> Iterator[Statement]:
        low, high = map(_double, self.bounds) if self.bounds else (None, None)
        facts: list[tuple[NamedNode, Term | str | None]] = [
            (RDF.type, DQV.QualityMeasurement),
            (DQV.computedOn, self.dataset),
            (DQV.isMeasurementOf, METRICS[self.kind]),
            (DQV.value, _double(self.value)),
            (KG.anomalyScore, decimal(round(min(self.score, _HIGHEST_SCORE), 2))),
            (KG.expected, self.expected),
            (KG.actual, self.found),
            (KG.dataDate, f"{self.date}T{self.time}" if self.time else self.date),
            (KG.columnName, self.column),
            (KG.foundIn, self.source),
            (KG.expectedMinimum, low),
            (KG.expectedMaximum, high),
            (KG.breaksReaders, Literal(True) if self.is_breaking else None),
            (KG.mended, Literal(True) if self.is_mended else None),
        ]
        yield self.dataset, DQV.hasQualityMeasurement, (node := self.node)
        for predicate, value in facts:
            if value is not None:
                yield node, predicate, Literal(value) if isinstance(value, str) else value


def measurement(dataset: NamedNode, kind: str, key: str, column: str | None = None) -> NamedNode:
    """Name a measurement by what it is about, so that a person's verdict outlives its being measured again."""
    node = iris.within(iris.within(iris.within(dataset, "link", "anomaly"), "kind", kind), "at", key)
    return node if column is None else iris.within(node, "of", column)


def named_by(node: NamedNode) -> tuple[str, str, str | None]:
    """Return the kind, the key and the column in a measurement's name."""
    names = dict(iris.fragment_of(node)[1])
    return names.get("kind", ""), names.get("at", ""), names.get("of")


def _double(number: float) -> Literal:
    return Literal(f"{number:.6g}", datatype=NamedNode(XSD.IRI + "double"))
