"""Exports the graph as N-Quads."""

from typing import IO

from pyoxigraph import RdfFormat, serialize

from kg.backend.reading import ScratchStore
from kg.backend.workers import Workers
from kg.rdf import iris
from kg.store.extensions import EXTENSIONS
from kg.store.folder import StoreFolder
from kg.store.graph.records import record_quad
from kg.store.graph.view import GraphView

FILES = iris.named("system", "files")
"""A record that only an export has: the settings, shapes, rules, domains and queries, by their paths."""


def write_quads(view: GraphView, workers: Workers, folder: StoreFolder, output: IO[bytes]) -> None:
    """Export one state of the store. An administrator also gets the files that its restored store will need."""
    with workers.checkpoint() as checkpoint:
        database = ScratchStore.read_only(checkpoint)
        if view.graphs is None:
            database.dump(output)
            paths = [folder.settings, *(path for name in EXTENSIONS for path in (folder.path / name).rglob("*"))]
            files = {str(path.relative_to(folder.path)): path.read_bytes() for path in paths if path.is_file()}
            serialize([record_quad(FILES, files | folder.project_contents())], output, RdfFormat.N_QUADS)
        for graph in view.graphs or ():
            serialize(database.match(None, None, None, graph), output, RdfFormat.N_QUADS)
