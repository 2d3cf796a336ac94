"""CPU time of each built-in query on copies of the demo lake's graph: python benchmarks/saved_queries.py FOLDER COPIES.

The first run builds the graph in FOLDER, and later ones use it again.
"""

import io
import sys
import time
from pathlib import Path

import pyoxigraph

import kg
from kg.cli.sample_lake import write_sample_lake
from kg.cli.sample_lineage import date_sample_lake, push_sample_lineage
from kg.explore.saved.arguments import example_arguments
from kg.explore.saved.tasks import Argument, BoundQuery, answer_bound
from kg.model.saved import read_query
from kg.model.shipped import shipped
from kg.store.query import Query

VALUES = {"area": "landing", "column": "country", "domain": "domain:email", "term": "dbo:Country", "project": "shop"}
VALUES |= {"since": "2024-04-01T04:00:00Z", "process": "Sum revenue by country", "keyword": "sales"}
VALUES |= {"operator": "kg:JOIN", "key": "month", "value": "2"}


def build(folder: Path, copies: int) -> None:
    lake = folder / "lake"
    write_sample_lake(lake)
    date_sample_lake(lake)
    with kg.connect(folder / "store") as client:
        client.crawl(lake, jobs=1)
        push_sample_lineage(client, lake)
    demo = pyoxigraph.Store.read_only(str(folder / "store/graph"))
    lines = demo.dump(format=pyoxigraph.RdfFormat.N_QUADS).splitlines(keepends=True)
    own = (f"<{lake.as_uri()}".encode(), b"<https://sample-lake.example")
    copied = b"".join(line for line in lines if line.startswith(own))
    large = pyoxigraph.Store(str(folder / "large"))
    large.bulk_load(b"".join(lines), pyoxigraph.RdfFormat.N_QUADS)
    for first in range(1, copies, 200):
        numbers = range(first, min(first + 200, copies))
        batch = (copied.replace(own[0], own[0] + b"%d" % n).replace(own[1], own[1] + b"/%d" % n) for n in numbers)
        large.bulk_load(b"".join(batch), pyoxigraph.RdfFormat.N_QUADS, lenient=True)
    print(len(lines) + (copies - 1) * copied.count(b"\n"), "triples")


def measure(folder: Path, names: list[str]) -> None:
    large = pyoxigraph.Store.read_only(str(folder / "large"))
    print(next(large.query("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?d <https://w3id.org/lake-kg#current> ?o } }"))[0])
    for path in sorted(shipped("queries").glob("*.rq")):
        if names and path.stem not in names:
            continue
        saved = read_query(path.stem, path.read_text())
        for parameter in saved.parameters:
            parameter.default = VALUES.get(parameter.name, parameter.default)
        terms = example_arguments(saved)
        if "dataset" in terms:
            terms["dataset"] = pyoxigraph.NamedNode((folder / "lake/harbor/shop/orders").as_uri())
        query = Query(text=saved.text, readable=None, table_type="text/tab-separated-values", graph_type=None)
        started, output = time.process_time(), io.BytesIO()
        answer_bound(large, BoundQuery(query, {name: Argument.of(term) for name, term in terms.items()}), output)
        rows = len(output.getvalue().splitlines()) - 1
        print(f"{path.stem:26}{1000 * (time.process_time() - started):8.0f} ms {rows:5} rows", flush=True)


if __name__ == "__main__":
    place = Path(sys.argv[1]).resolve()
    if not (place / "large").exists():
        build(place, int(sys.argv[2]))
    measure(place, sys.argv[3:])
