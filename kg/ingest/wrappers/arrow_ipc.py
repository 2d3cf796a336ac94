"""Arrow IPC, as a file (Feather 2) or as a stream."""

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

_FILE = b"ARROW1\0\0"
_CONTINUATION = b"\xff\xff\xff\xff"


class Arrow(Wrapper):
    name = "arrow"
    extensions = ("arrow", "arrows", "feather", "ipc")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        head = source.head
        return head.startswith(_FILE) or (head.startswith(_CONTINUATION) and head[7:12] == b"\0\x10\0\0\0")

    def read(self, source: Source) -> Reading:
        import pyarrow as pa

        from kg.ingest.wrappers.arrow_batches import profile_batches

        is_file = source.head.startswith(_FILE)
        try:
            with source.in_place() as stream:

                def batches() -> "pa.RecordBatchReader":
                    stream.seek(0)
                    if not is_file:
                        return pa.ipc.open_stream(stream)
                    file = pa.ipc.open_file(stream)
                    every = map(file.get_batch, range(file.num_record_batches))
                    return pa.RecordBatchReader.from_batches(file.schema, every)

                rows = sum(batch.num_rows for batch in batches())
                reader = batches()
                table = profile_batches(reader.schema, reader, rows, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable Arrow file: {error}") from error
        return Reading(format="arrow", structure="structured", tables=[table])
