"""`kg run`."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path

import click

from kg.cli.options import client, kg
from kg.cli.terminal import say
from kg.rdf.locations import normalise
from kg.store.finding import default_store


@kg.command(context_settings={"allow_interspersed_args": False})
@click.option("--input", "inputs", multiple=True, metavar="PATH", help="A file, folder or URL that it reads.")
@click.option("--output", "outputs", multiple=True, metavar="PATH", help="A file, folder or URL that it writes.")
@click.argument("words", nargs=-1, required=True, metavar="-- COMMAND...")
def run(inputs: tuple[str, ...], outputs: tuple[str, ...], words: tuple[str, ...]) -> None:
    """Run a command unchanged, and record it with the data files that it reads and writes."""
    from kg.cli.recording import child, files, record, storage
    from kg.cli.recording.hook._kg_run.log import NETWORK, PIPE

    if missing := [path for path in _paths(inputs) if not path.exists()]:
        raise click.UsageError(f"the input {missing[0]} does not exist")
    context, lake = click.get_current_context(), client()
    store = Path(context.meta.get("kg.store") or default_store()).resolve()
    shown = record.shown_command(words, os.environ)
    process = record.process_of(shown)
    stdin, stdout = files.redirected()
    given = stdin | {file for path in _paths(inputs) for file in files.files_in(path)}
    with suppress(Exception):  # it is tried again afterwards, and reported then
        storage.catalog(lake, given)
    with tempfile.NamedTemporaryFile(prefix="kg-run-") as log:
        try:
            completion = child.run_child(words, files.watching(os.environ, Path(log.name)))
        except OSError as error:
            say(f"kg: cannot run {shown[0]}: {error.strerror}")
            sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
        noted = log.read()

    found = files.TouchedFiles(given, doubts={"the log of its files could not be read"})

    def document() -> str:
        read, written = (
            set(map(normalise, local)) | set(_urls(named))
            for local, named in (
                (found.read, {*inputs, *found.urls_read}),
                (found.written, {*outputs, *found.urls_written}),
            )
        )
        return record.operation(shown, process, completion, read, written, found.doubts)

    try:
        found = files.touched(noted, completion.started.timestamp(), store)
        found.read |= given
        is_watched = str(completion.pid) in found.processes and not files.is_shell(words[0])
        if inputs and outputs:
            found.doubts -= {NETWORK, PIPE}
        elif not is_watched:
            found.doubts.add(f"the files that {Path(shown[0]).name} itself opens cannot be seen")
        if found.doubts:
            say(f"kg: some files may have been missed: {'; '.join(sorted(found.doubts))}")
            say("kg: name the files that it reads and writes with --input and --output")
        for name in outputs:
            made = {file for path in _paths([name]) for file in files.changed_in(path, completion.started.timestamp())}
            if not made and not _is_url(name):
                say(f"kg: the command did not write {Path(name).resolve()}")
            found.written |= made
        found.written |= {file for path in stdout for file in files.changed_in(path, completion.started.timestamp())}
        storage.catalog(lake, found.read, found.written)
        found.written = storage.whole_tables(lake, found.written)
        lake.push(document())
    except BaseException as error:  # noqa: BLE001 (whatever happens, the record is kept and the status stands)
        with suppress(Exception):
            storage.save_for_later(document(), "interrupted" if isinstance(error, SystemExit) else error)
    finally:
        with suppress(Exception):
            lake.close()
        child.exit_like(completion)


def _is_url(name: str) -> bool:
    return "://" in name


def _urls(names: Iterable[str]) -> Iterator[str]:
    from kg.values.masking import without_credentials

    for name in filter(_is_url, names):
        try:
            yield normalise(without_credentials(name))
        except ValueError:
            say(f"kg: {without_credentials(name)} is left out of the record, since it is not a valid URL")


def _paths(names: Iterable[str]) -> list[Path]:
    """Resolve the local names. One that is no file's may be a wildcard."""
    local = (name for name in names if not _is_url(name))
    found = ([name] if os.path.lexists(name) else glob(name, recursive=True) or [name] for name in local)  # noqa: PTH207
    return [Path(each).resolve() for matches in found for each in matches]
