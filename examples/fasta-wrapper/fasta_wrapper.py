"""A wrapper for FASTA files. A row is a sequence: its identifier and its length."""

from collections.abc import Iterator
from itertools import islice

from kg import Reading, Source, TableProfiler, Unreadable, Wrapper


class Fasta(Wrapper):
    name = "fasta"
    extensions = ("fasta", "fa")

    def applies(self, source: Source) -> bool:
        return source.extension in self.extensions and source.head.startswith(b">")

    def read(self, source: Source) -> Reading:
        import pyarrow as pa

        # The profiler finds types and statistics, and honours `values` and `statistics`.
        profiler, rows, sequences = TableProfiler(source.options), 0, _sequences(source)
        while batch := list(islice(sequences, 10_000)):
            profiler.add_batch(pa.table(list(zip(*batch, strict=True)), names=["id", "length"]))
            rows += len(batch)
        return Reading(format="fasta", structure="semi-structured", tables=[profiler.finish(rows)])


def _sequences(source: Source) -> Iterator[tuple[str, int]]:
    name, length = None, 0
    with source.open() as stream:
        for line in stream:
            if line.startswith(b">"):
                if name is not None:
                    yield name, length
                name, length = line[1:].decode(errors="replace").strip().partition(" ")[0], 0
            elif name is None:
                raise Unreadable("not FASTA: the first line does not start with >")
            else:
                length += len(line.strip())
    if name is not None:
        yield name, length
