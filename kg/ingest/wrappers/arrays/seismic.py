"""Read seismic traces in miniSEED and SAC. Each channel is an attribute, named by its SEED identifier."""

import io
import re
import struct
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Column, Reading, ReadOptions, Remark, Table

# A sequence number, a quality, the channel's codes, and a year in either byte order.
_RECORD = re.compile(rb"[\d \0]{6}[DRQM][ \0][ -~\0]{12}([\x07\x08].[\0\1]|.[\x07\x08].[\0\1])", re.DOTALL)
_CHUNK = 4 << 20
"""A multiple of every length that a record may have."""
_SAC_HEADER = 632
_SAC_VERSION = 304
_SAC_ORDERS = {struct.pack(f"{order}i", version): order for order in "<>" for version in (6, 7)}


class MiniSeed(Wrapper):
    name = "mseed"
    extensions = ("mseed", "miniseed", "msd")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return bool(_RECORD.match(source.head))

    def read(self, source: Source) -> Reading:
        import obspy

        if not self.applies(source):
            raise Unreadable("not miniSEED 2: it does not start with a data record")

        def pieces() -> Iterator[tuple[Any, Any]]:
            with source.open() as stream:
                while chunk := stream.read(_CHUNK):
                    headonly = not source.options.statistics
                    for trace in obspy.read(io.BytesIO(chunk), "MSEED", headonly, check_compression=False):
                        yield trace, trace.data

        with warnings.catch_warnings(record=True, action="always") as caught:
            reading = _reading("mseed", pieces(), source.options)
        faults = [each for each in caught or () if each.category.__name__ == "InternalMSEEDWarning"]
        if faults:
            reading.remarks.append(Remark("Some records are damaged or cut short."))
        return reading


class Sac(Wrapper):
    name = "sac"
    extensions = ("sac",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        head = source.head
        return head[_SAC_VERSION : _SAC_VERSION + 4] in _SAC_ORDERS and b"-12345" in head[440:_SAC_HEADER]

    def read(self, source: Source) -> Reading:
        import numpy as np
        import obspy

        order = _SAC_ORDERS.get(source.head[_SAC_VERSION : _SAC_VERSION + 4])
        if not order or len(source.head) < _SAC_HEADER:
            raise Unreadable("not a binary SAC file: its header is missing or cut short")
        with warnings.catch_warnings(action="ignore"):
            header = io.BytesIO(source.head[:_SAC_HEADER])
            [trace] = obspy.read(header, "SAC", headonly=True, check_compression=False, fsize=False)

        def pieces() -> Iterator[tuple[Any, Any]]:
            yield trace, np.empty(0, np.float32)
            with source.open() as stream:
                stream.read(_SAC_HEADER)
                left = 4 * trace.stats.npts if source.options.statistics else 0
                while left > 0:
                    if len(chunk := stream.read(wanted := min(left, _CHUNK))) < wanted:
                        raise Unreadable("the SAC file is cut short: it has fewer samples than its header says")
                    left -= wanted
                    yield None, np.frombuffer(chunk, f"{order}f4")

        return _reading("sac", pieces(), source.options)


def _reading(format: str, pieces: Iterable[tuple[Any, Any]], options: ReadOptions) -> Reading:
    """Profile the channels. A piece is a trace and its samples or, with no trace, more samples of the last one."""
    from kg.ingest.wrappers.arrays import statistics

    columns: dict[str, Column] = {}
    ranges, samples = defaultdict[str, statistics.Range](statistics.Range), Counter[str]()
    stated, span, name = defaultdict[str, set[str]](set), list[Any](), ""
    for trace, values in pieces:
        if trace is not None:
            name, stats = statistics.text_of(trace.id.strip(".")) or "trace", trace.stats
            encoding = stats.get("mseed", {}).get("encoding", "FLOAT")
            columns.setdefault(name, Column(name=name, datatype="double" if "FLOAT" in encoding else "integer"))
            if encoding == "ASCII":
                columns[name].datatype = "string"
            samples[name] += stats.npts
            span = [min([*span, stats.starttime]), max([*span, stats.endtime])]
            for key in ("network", "station", "channel", "sampling_rate"):
                stated[key].add(str(stats[key]))
        if options.statistics and values.dtype.kind in "iuf":
            ranges[name].add(values)
    for name, column in columns.items():
        column.dimensions = f"time={samples[name]}"
        if name in ranges:
            ranges[name].describe(column, options)
    times = dict(zip(("start_time", "end_time"), map(str, span), strict=False))
    facets = statistics.facets_of({key: sorted(values) for key, values in stated.items()} | times, options)
    table = Table(rows=max(samples.values(), default=0), columns=list(columns.values()))
    return Reading(format=format, structure="structured", tables=[table], facets=facets)
