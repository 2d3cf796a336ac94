"""Times questions beside searches for one word, by words alone. `speed.py` runs this.

The text index is filled directly with generated entries, and the graph stays empty.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from search import AREAS, FORMATS, WORDS, ZIPF
from serving import Line, at
from timing import milliseconds, p95, report, served

from kg.index.text.entries import ADMINISTRATORS, Entry, Passage, document_of, open_index
from kg.services import Services
from kg.store.folder import StoreFolder
from kg.values import words

FORMS = (
    "What is the {} of each {}?",
    "Show the {} and {} of all {}",
    "Which {} have the most {} per {} in a {}?",
    "What are the {} {} and the {} of those {} whose {} is above the {}?",
)


def entries(count: int, drawn: Iterator[str]) -> Iterator[Entry]:
    for number in range(count):
        area, name = AREAS[number % 3], f"{next(drawn)}_{next(drawn)}_{number}.csv"
        path, columns = f"{area}/{next(drawn)}/{name}", [next(drawn) + next(drawn).title() for _ in range(12)]
        texts = [("name", name, None), ("path", path, None), *(("column", each, each) for each in columns)]
        texts += [("value", f"{next(drawn)}, {next(drawn)}", each) for each in columns[:4]]
        passages = [Passage(field, text, column, words.indexed(text)) for field, text, column in texts]
        keys = {"kind": ["dataset"], "is": ["present"], "format": [FORMATS[number // 3 % 3]]}
        keys |= {"area": [f"urn:kg:area:{area}"], "project": [f"urn:kg:project:p{number % 40}"]}
        keys["whole"] = [words.whole(each) for each in (name, *columns)]
        yield Entry(f"s3://lake/{path}", "dataset", name, path, [ADMINISTRATORS], passages, keys, {})


def fill(folder: StoreFolder, count: int) -> None:
    folder.create()
    store = Services(folder)
    try:
        store.indexes.text.refresh()
    finally:
        store.close()
    with open_index(folder.search / "index").writer(num_threads=1) as writer:
        for entry in entries(count, iter(random.Random(1).choices(WORDS, ZIPF, k=35 * count))):
            writer.add_document(document_of(entry, ""))


def by_words(place: Path, count: int) -> None:
    folder, draw = StoreFolder(place / f"entries{count}"), random.Random(2)
    if not folder.path.exists():
        fill(folder, count)
    drawn = (draw.choices(WORDS, ZIPF, k=7) for _ in range(220))
    rounds = [(some[0], draw.choice(FORMS).format(*some[1:])) for some in drawn]
    with served(folder.path, place / "entries.log") as (url, _):
        line = Line(url)
        times = [milliseconds(line.get, [at("/api/search", q=text) for text in texts]) for texts in rounds][20:]
    word, question = map(list, zip(*times, strict=True))
    report(f"One word, among {count:,} tables", f"p50 {median(word):.1f} ms, p95 {p95(word):.1f}")
    ratio = p95(question) / p95(word)
    figure = f"p50 {median(question):.1f} ms, p95 {p95(question):.1f}, {ratio:.1f} times one word's"
    report("A question", figure, ratio <= 2)
