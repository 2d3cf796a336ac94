"""Choose a wrapper and read a file with it (MOSES, Algorithm 1)."""

import re
from collections.abc import Callable

from msgspec import Struct

from kg.ingest.wrappers.documentation.reading import add_passages
from kg.ingest.wrappers.encoding import decode_head
from kg.ingest.wrappers.plugins import EXTRAS, install_command, load_plugins, wrapper_faults, wrapper_names
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.unknown_format import format_of, named_format, signature_format, unknown_format
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import KgError
from kg.model.preview import LONGEST_UNSCREENED
from kg.model.reading import Reading, Remark
from kg.values.gate import mask_quoted

# These extensions promise no format, so a file that bears one is not corrupt for being something else.
_VAGUE_EXTENSIONS = {"", "txt", "text", "dat", "data", "db", "log", "out"}
# Documents and programs may hold a table, or lines that look like one, without being one.
_WRITTEN_EXTENSIONS = {
    *("md", "markdown", "rst", "adoc", "org", "tex", "htm", "html", "xml", "yaml", "yml", "toml", "ini", "cfg"),
    *("ttl", "nt", "sql", "py", "r", "rmd", "sh", "js", "ts", "css", "java", "scala", "c", "h"),
}
_LETTER = re.compile(rb"[A-Za-z]")
"""No blank has this byte in any encoding, so a binary file need not be decoded to see that it is not empty."""


class _Failure(Struct, frozen=True):
    wrapper: Wrapper
    cause: str


def read_file(source: Source) -> Reading:
    """Read a file with the wrapper that a rule names, or else the best that applies. A bad file never raises."""
    compression = None
    try:
        compression = source.compression
        if source.complete and not _LETTER.search(source.head) and not decode_head(source.head).strip():
            reading = unknown_format(format_of(b"", source.extension))
            reading.remarks.append(Remark("The file is empty."))
        elif source.options.wrapper:
            reading = _read_by_rule(source, source.options.wrapper)
        else:
            reading = _read_by_trial(source)
    except Exception as error:  # noqa: BLE001 - storage and decompressors raise errors of their own
        reading = unknown_format(named_format(source.extension) or "binary")
        reading.error = _cause(error)
    reading.compression = compression
    add_passages(source, reading, read_file)
    return reading


def _read_by_rule(source: Source, name: str) -> Reading:
    plugins = load_plugins()
    if name in plugins.wrappers:
        result = _attempt(plugins.wrappers[name], source)
        return result if isinstance(result, Reading) else _corrupt(source, result)
    reading = unknown_format(format_of(source.head, source.extension))
    reading.error = plugins.faults.get(name, f'no wrapper is named "{name}"; choose from {", ".join(wrapper_names())}')
    return reading


def _read_by_trial(source: Source) -> Reading:
    remarks: list[Remark] = []
    wrappers = list(load_plugins().wrappers.values())
    promised = source.extension not in _VAGUE_EXTENSIONS
    owners = [wrapper for wrapper in wrappers if promised and source.extension in wrapper.extensions]
    if source.extension in _WRITTEN_EXTENSIONS and not signature_format(source.head):
        wrappers = [each for each in wrappers if each in owners or each.specificity != Specificity.RESEMBLANCE]

    def applicable(specificity: Specificity) -> list[Wrapper]:
        return [each for each in wrappers if each.specificity == specificity and _applies(each, source, remarks)]

    readings, failures = _try_applicable(source, applicable, owners)
    if not readings and not failures and owners and _name_is_credible(source):
        # Only the wrapper that the name promises can say what is wrong with the file.
        result = _attempt(min(owners, key=lambda wrapper: wrapper.specificity), source)
        readings, failures = ([result], []) if isinstance(result, Reading) else ([], [result])

    if readings:
        reading = max(readings, key=_information)
        for other in readings:
            if other is not reading and other.needs:
                reading.needs, remarks = [*reading.needs, *other.needs], [*remarks, *other.remarks]
        remarks += [Remark(f'Wrapper "{failure.wrapper.name}" failed: {failure.cause}') for failure in failures]
        if source.extension not in load_plugins().wrappers[reading.wrapper or ""].extensions:
            remarks.append(_content_decided(source, reading.format))
    else:
        reading = _corrupt(source, failures[-1]) if failures else _unread(source)
    if not reading.tables:
        remarks += [Remark(fault) for fault in wrapper_faults()]
    if source.named_compression and not source.compression:
        remarks.append(Remark(f"The name promises {source.named_compression}, but the file is not compressed."))
    reading.remarks = [*remarks, *reading.remarks]
    return reading


def _try_applicable(
    source: Source, applicable: Callable[[Specificity], list[Wrapper]], owners: list[Wrapper]
) -> tuple[list[Reading], list[_Failure]]:
    """Try the most specific wrappers first and stop at the first schema, so that a file is seldom read twice."""
    readings: list[Reading] = []
    failures: list[_Failure] = []
    for specificity in sorted(Specificity, reverse=True):
        for wrapper in sorted(applicable(specificity), key=lambda wrapper: wrapper not in owners):
            result = _attempt(wrapper, source)
            if isinstance(result, _Failure):
                failures.append(result)
            elif not owners or wrapper in owners or _overrules_name(wrapper, result, source):
                readings.append(result)
                if wrapper in owners and (result.tables or result.members):
                    break
        proven_corrupt = any(
            failure.wrapper.specificity == Specificity.SIGNATURE or failure.wrapper in owners for failure in failures
        )
        is_read = any(reading.tables or reading.members or reading.graph for reading in readings)
        if is_read or (proven_corrupt and specificity <= Specificity.SIGNATURE):
            break
    return readings, failures


def _overrules_name(wrapper: Wrapper, reading: Reading, source: Source) -> bool:
    """Test whether content outweighs the extension. One column or a bare header does not: any text passes for that."""
    if wrapper.specificity >= Specificity.SIGNATURE or signature_format(source.head):
        return True
    return any(len(table.columns) > 1 and table.rows for table in reading.tables)


def _name_is_credible(source: Source) -> bool:
    return not signature_format(source.head) or format_of(source.head, source.extension) == named_format(
        source.extension
    )


def _information(reading: Reading) -> tuple[int, int]:
    columns = [column for table in reading.tables for column in table.columns]
    return len(columns), sum(column.datatype != "string" for column in columns)


def _applies(wrapper: Wrapper, source: Source, remarks: list[Remark]) -> bool:
    try:
        return wrapper.applies(source)
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything
        remarks.append(Remark(f'Wrapper "{wrapper.name}" could not tell whether it applies: {_cause(error)}'))
        return False


def _attempt(wrapper: Wrapper, source: Source) -> Reading | _Failure:
    try:
        reading = wrapper.read(source)
    except ModuleNotFoundError as error:
        if (module := (error.name or "").partition(".")[0]) not in EXTRAS:
            return _Failure(wrapper, _cause(error))
        reading = unknown_format(format_of(source.head, source.extension))
        reading.needs = [module]
        reading.remarks.append(Remark(f'Wrapper "{wrapper.name}" needs a library: {install_command([module])}'))
    except Exception as error:  # noqa: BLE001 - a plugin, or a library on a corrupt file, may raise anything
        return _Failure(wrapper, _cause(error))
    if not isinstance(reading, Reading):
        return _Failure(wrapper, f'wrapper "{wrapper.name}" returned {type(reading).__name__} instead of a Reading')
    reading.wrapper = wrapper.name
    reading.needs += sorted({module for member in reading.members for module in member.reading.needs})
    return reading


def _corrupt(source: Source, failure: _Failure) -> Reading:
    wrapper = failure.wrapper
    if source.extension not in set(wrapper.extensions) - _VAGUE_EXTENSIONS and (
        wrapper.specificity >= Specificity.SIGNATURE
    ):
        proven = signature_format(source.head)
        reading = unknown_format(proven if proven and proven not in ("zip", "ole") else wrapper.name)
    else:
        reading = unknown_format(format_of(source.head, source.extension))
    reading.wrapper = wrapper.name
    reading.error = failure.cause
    return reading


def _unread(source: Source) -> Reading:
    reading = unknown_format(format_of(source.head, source.extension))
    if signature_format(source.head):
        if reading.format != named_format(source.extension):
            reading.remarks.append(_content_decided(source, reading.format))
    elif source.named_compression and not source.compression and format_of(source.head, "") == "binary":
        reading.error = f"not a {source.named_compression} file: its magic bytes are missing"
    return reading


def _content_decided(source: Source, format_name: str) -> Remark:
    name = f"ends in .{source.extension}" if source.extension else "has no extension"
    return Remark(f"Taken for {format_name} by its content; the name {name}.")


def _cause(error: Exception) -> str:
    text = str(error) if isinstance(error, KgError) else f"{type(error).__name__}: {mask_quoted(str(error))}"
    return " ".join(text.replace("\n  ", "; ").split())[:LONGEST_UNSCREENED]
