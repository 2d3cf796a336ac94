"""Times questions with a model beside searches for one word, on the entries of `questions.py`. `speed.py` runs this.

The model reads each question. The tables get random vectors, which cost as much to search and nothing to make.
"""

import random
from pathlib import Path
from statistics import median

import numpy as np
from questions import FORMS, fill
from search import AREAS, WORDS, ZIPF
from serving import Line, at
from timing import milliseconds, p95, report, served

from kg.client.models import model_folder
from kg.index.meaning.model import Choice
from kg.index.meaning.vectors import VectorFile
from kg.index.text.entries import gist_keys
from kg.services import Services
from kg.store.folder import StoreFolder

MODEL = "Xenova/all-MiniLM-L6-v2"


def give_vectors(folder: StoreFolder) -> None:
    store = Services(folder)
    try:
        store.indexes.meaning.choose(None)
        store.indexes.meaning.choose(Choice(MODEL, str(model_folder(MODEL))))
        encoder, keys = store.model.encoder(), list(gist_keys(store.indexes.text.refresh().searcher()))
        file = VectorFile(store.indexes.meaning.path, encoder.digest, encoder.dimensions)
        # Like real ones, they lean one way, so that some are near each question.
        noise = np.random.default_rng(1).standard_normal((len(keys), encoder.dimensions), np.float32)
        file.add(keys, noise + 10 * encoder.encode([" ".join(WORDS[:6])]))
        file.close()
    finally:
        store.close()


def questions(place: Path, count: int) -> None:
    folder, draw = StoreFolder(place / f"entries{count}"), random.Random(2)
    if not folder.path.exists():
        fill(folder, count)
    give_vectors(folder)
    drawn = (draw.choices(WORDS, ZIPF, k=7) for _ in range(220))
    pairs = [(some[0], draw.choice(FORMS).format(*some[1:])) for some in drawn]
    rounds = [(word, question, f"{question} area:{draw.choice(AREAS)}") for word, question in pairs]
    with served(folder.path, place / "entries.log") as (url, _):
        line = Line(url)
        try:
            times = [milliseconds(line.get, [at("/api/search", q=text) for text in texts]) for texts in rounds][20:]
        finally:
            Line(url).send("DELETE", "/api/embedding")
    word, *asked = map(list, zip(*times, strict=True))
    for work, each in zip(("A question with the model", "The same with a filter"), asked, strict=True):
        ratio = p95(each) / p95(word)
        figure = f"p50 {median(each):.1f} ms, p95 {p95(each):.1f}, {ratio:.1f} times one word's {p95(word):.1f}"
        report(work, figure, ratio <= 5)
