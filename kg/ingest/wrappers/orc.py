"""Apache ORC."""

import re

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

# A text may start with the same letters, as ORCID does, but has no control character soon after them.
_MAGIC = re.compile(rb"ORC.{0,64}[\x00-\x08\x0e-\x1f]", re.DOTALL)


class Orc(Wrapper):
    name = "orc"
    extensions = ("orc",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_MAGIC.match(source.head))

    def read(self, source: Source) -> Reading:
        import pyarrow as pa
        from pyarrow import orc

        from kg.ingest.wrappers.arrow_batches import profile_batches

        try:
            with source.in_place() as stream:
                file = orc.ORCFile(stream)
                stripes = map(file.read_stripe, range(file.nstripes))
                table = profile_batches(file.schema, stripes, file.nrows, source.options)
        except (pa.ArrowException, OSError) as error:
            raise Unreadable(f"not a readable ORC file: {error}") from error
        return Reading(format="orc", structure="structured", tables=[table])
