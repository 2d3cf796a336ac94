"""Kills crawls, pushes, moves and migrations at random moments: `python benchmarks/kills.py [KILLS]`.

After each kill the store must open, pass `kg check`, hold all that was acknowledged, and hold no half of a write.
A run that ends before its moment is not counted. Exits 1 on the first loss.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import kg

FILES = 200
"""Half of them are enough for a bulk load."""
FORMAT_1 = Path(__file__).parents[1] / "tests/admin/formats/1.tar.xz"
CHILD = "import kg, kg.services, kg.endpoint.owner, sys; print(flush=True); lake = kg.connect(sys.argv[1])\n"
"""Prints a line once Python has started, so that no kill is spent on imports."""
PUSHES = """for n in range(40):
    lake.push(f'<urn:x:{n}> a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> "t{n}" .')
    print(n, flush=True)"""
NOTES = "SELECT ?path { ?d kg:path ?path ; dct:description 'kept' }"


def require(condition, fault):
    if not condition:
        sys.exit(fault)


def column(lake, query):
    return sorted(str(next(iter(row.values()))) for row in lake.query(query))


class Trial:
    """Each kind has the code to kill, and a check that takes the store and the lines that the code printed."""

    def __init__(self, place):
        self.place, self.root, self.store = place, place / "lake", place / "store"
        self.root.mkdir()
        self.write(range(FILES // 2))
        with kg.connect(place / "start") as lake:
            lake.crawl(self.root)
            lake.tag("t0.csv", description="kept")
        self.write(range(FILES // 2, FILES))
        with tarfile.open(FORMAT_1) as archive:
            archive.extractall(place / "old", filter="data")
        self.migrated = None
        self.code = {
            "crawl": f"lake.crawl({str(self.root)!r}); print('done', flush=True)",
            "push": PUSHES,
            "move": f"lake.move({str(self.root)!r}, {str(place / 'moved')!r}); print('done', flush=True)",
            "migration": "lake.query('ASK {}'); lake.check()",
        }

    def write(self, numbers):
        for number in numbers:
            rows = "".join(f"{number * 100 + n},{n % 7}\n" for n in range(50))
            (self.root / f"t{number}.csv").write_text(f"id_{number},size_{number}\n{rows}")

    def run(self, kind, seconds):
        """Run one kind for some seconds at most. Return how long it ran, and whether it was killed."""
        shutil.rmtree(self.store, ignore_errors=True)
        shutil.copytree(self.place / ("old/store" if kind == "migration" else "start"), self.store)
        words = [sys.executable, "-c", f"{CHILD}{self.code[kind]}\nlake.close()", self.store]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, start_new_session=True) as child:
            child.stdout.readline()
            started = time.monotonic()
            with suppress(subprocess.TimeoutExpired):
                child.wait(seconds)
            took = time.monotonic() - started
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
            said = child.stdout.read().split()
        require(child.returncode in (0, -signal.SIGKILL), f"the {kind} failed by itself")
        with kg.connect(self.store) as lake:
            require(not lake.check().faults, f"the store has faults after a {kind}")
            getattr(self, kind)(lake, said)
        return took, child.returncode != 0

    def crawl(self, lake, said):
        require(column(lake, NOTES) == ["t0.csv"], "a crawl lost a note")
        require(not said or len(column(lake, "SELECT ?d { ?d kg:current [] }")) == FILES, "a finished crawl lost files")
        lake.crawl(self.root)
        require(len(column(lake, "SELECT ?c { ?d kg:column ?c }")) == 2 * FILES, "the next crawl misses columns")
        require(not lake.query("ASK { ?o kg:isVersionOf [] }"), "a crawl made a version of the same bytes")

    def push(self, lake, said):
        typed, titled = (
            column(lake, f"SELECT ?d {{ ?d {fact} FILTER STRSTARTS(STR(?d), 'urn:x:') }}")
            for fact in ("a dcat:Dataset", "dct:title []")
        )
        require(typed == titled, "half a push is stored")
        require({f"urn:x:{n}" for n in said} <= set(titled), "an acknowledged push is lost")

    def move(self, lake, said):
        datasets = column(lake, "SELECT ?d { ?d kg:current [] }")
        moved = {"/moved/" in each for each in datasets}
        require(len(datasets) == FILES // 2 and len(moved) == 1, "half a move is stored")
        require((not said or moved == {True}) and column(lake, NOTES) == ["t0.csv"], "a move or its note is lost")

    def migration(self, lake, said):
        """Compare with the first run, which is not killed."""
        counts = Counter(column(lake, "SELECT ?p { ?s ?p ?o MINUS { ?s kg:sequence [] } }"))
        self.migrated = self.migrated or counts
        require(counts == self.migrated, f"a migration differs: {self.migrated - counts}, {counts - self.migrated}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=200)
    wanted, kills = parser.parse_args().kills, Counter()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(Path(scratch).resolve())
        usual = {kind: trial.run(kind, 600)[0] for kind in trial.code}
        while kills.total() < wanted:
            kind = min(usual, key=lambda each: kills[each])
            took, is_killed = trial.run(kind, random.uniform(0, usual[kind]))
            kills[kind] += is_killed
            usual[kind] = usual[kind] if is_killed else took
    print(f"nothing was lost in {kills.total()} kills:", dict(kills))


if __name__ == "__main__":
    main()
