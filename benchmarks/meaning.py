"""Times questions with a model beside searches for one word, on generated Datasets. `speed.py` runs this.

The model reads each question. The Datasets get random vectors, which cost as much to search and nothing to make.
"""

import random
from pathlib import Path
from statistics import median

import numpy as np
from search import AREAS, DRAWN, load, turtle
from serving import Line, at
from timing import milliseconds, p95, report, served

from kg.client.models import model_folder
from kg.index.meaning.model import Choice
from kg.index.meaning.vectors import VectorFile
from kg.index.text.entries import gist_keys
from kg.rdf.vocabulary import KG
from kg.services import Services
from kg.store.folder import StoreFolder

MODEL = "Xenova/all-MiniLM-L6-v2"
FORMS = ("What is the {} of each {}?", "Which {} have the most {} per {} in a {}?", "Show the {} and {} of all {}")


def prepare(folder: StoreFolder, count: int) -> None:
    folder.create()
    store = Services(folder)
    try:
        if not store.view().has(None, KG.path):
            store.writer.catch_up()
            load(store, "\n".join(turtle(count)))
            store.indexes.text.discard()
        store.indexes.meaning.choose(None)
        store.indexes.meaning.choose(Choice(MODEL, str(model_folder(MODEL))))
        encoder, keys = store.model.encoder(), list(gist_keys(store.indexes.text.refresh().searcher()))
        file = VectorFile(store.indexes.meaning.path, encoder.digest, encoder.dimensions)
        # Like real ones, they lean one way, so that some are near each question.
        noise = np.random.default_rng(1).standard_normal((len(keys), encoder.dimensions), np.float32)
        file.add(keys, noise + 10 * encoder.encode([" ".join(next(DRAWN) for _ in range(6))]))
        file.close()
    finally:
        store.close()


def questions(place: Path, count: int) -> None:
    folder, draw = StoreFolder(place / f"generated{count}"), random.Random(2)
    prepare(folder, count)

    def question() -> str:
        return draw.choice(FORMS).format(*(next(DRAWN) for _ in range(4)))

    rounds = [(next(DRAWN), question(), f"{question()} area:{draw.choice(AREAS)}") for _ in range(220)]
    with served(folder.path, place / "generated.log") as (url, _):
        line = Line(url)
        times = [milliseconds(line.get, [at("/api/search", q=text) for text in texts]) for texts in rounds][20:]
    word, *asked = map(list, zip(*times, strict=True))
    for work, each in zip(("A question with the model", "The same with a filter"), asked, strict=True):
        ratio = p95(each) / p95(word)
        figure = f"p50 {median(each):.1f} ms, p95 {p95(each):.1f}, {ratio:.1f} times one word's {p95(word):.1f}"
        report(work, figure, ratio <= 5)
