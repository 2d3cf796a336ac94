"""The `kg` command: parses, calls the client, prints. Nothing heavy is imported until a command runs."""

import gc
import os
import signal
import sys

# Importing a module adds its commands to `kg`.
from kg.cli import (  # noqa: F401
    access,
    anomalies,
    contracts,
    crawl,
    datasets,
    discovery,
    documents,
    events,
    glossary,
    inference,
    lineage,
    maintenance,
    metadata,
    mirror,
    notes,
    personal,
    processes,
    projects,
    query,
    registry,
    run,
    serve,
    suggestions,
)
from kg.cli.options import kg as kg
from kg.cli.terminal import say
from kg.model.errors import KgError
from kg.values.arrow_import import IS_OWN_PROCESS


def main() -> None:
    # Both signals unwind the stack, which stops the workers and closes the store.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    IS_OWN_PROCESS.set(True)
    try:
        kg(prog_name="kg")
    except KgError as error:
        say(f"kg: {error}")
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    finally:
        gc.freeze()  # Or Python would search all its modules for garbage as it exits.
