"""Read Apache Avro object container files."""

from typing import Any

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

_MAGIC = b"Obj\x01"
_FLUSH_BYTES = 512 * 1024
_FLUSH_RECORDS = 16_384


class Avro(Wrapper):
    name = "avro"
    extensions = ("avro",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return source.head.startswith(_MAGIC)

    def read(self, source: Source) -> Reading:
        import fastavro

        from kg.ingest.wrappers.nested.avro_schema import declare_fields
        from kg.ingest.wrappers.nested.fields import FieldTree
        from kg.ingest.wrappers.nested.profiler import FieldProfiler

        if not self.applies(source):
            raise Unreadable("not an Avro file: it does not start with Avro's magic bytes")
        tree = FieldTree()
        profiler = FieldProfiler(tree, source.options)
        rows = pending_bytes = 0
        try:
            with source.on_disk() as path, path.open("rb") as stream:
                blocks: Any = fastavro.block_reader(stream, handle_unicode_errors="replace")
                declare_fields(blocks.writer_schema, tree, profiler)
                for block in blocks:
                    rows += block.num_records
                    for record in block if source.options.statistics else ():
                        tree.add(record)
                        if tree.documents % _FLUSH_RECORDS == 0:
                            profiler.flush()
                    pending_bytes += block.size
                    if pending_bytes >= _FLUSH_BYTES:
                        profiler.flush()
                        pending_bytes = 0
        except (EOFError, IndexError, StopIteration) as error:
            raise Unreadable(f"the Avro file is damaged or cut short after {rows:,} records") from error
        except ValueError as error:
            raise Unreadable(f"not a readable Avro file: {error}") from error
        return Reading(format="avro", structure="structured", tables=[profiler.finish(rows)])
