"""Moves Arrow arrays out of memory."""

import tempfile
from collections.abc import Sequence

import pyarrow as pa


def spilled(arrays: Sequence[pa.Array]) -> list[pa.Array]:
    """Return equal arrays that are mapped from a temporary file, whose room is freed when they go."""
    with tempfile.NamedTemporaryFile() as file:
        with pa.OSFile(file.name, "wb") as sink:
            for array in arrays:
                batch = pa.record_batch([array], names=[""])
                with pa.ipc.new_stream(sink, batch.schema) as writer:
                    writer.write_batch(batch)
        with pa.memory_map(file.name) as mapped:
            source = pa.BufferReader(mapped.read_buffer())
    return [batch.column(0) for _ in arrays for batch in pa.ipc.open_stream(source)]
