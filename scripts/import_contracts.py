"""A contract for import-linter about one name of a library, since its own contracts see only whole modules."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grimp import ImportGraph
from importlinter import Contract, ContractCheck, fields, output


class OnlyIn(Contract):
    """Only the `allowed` packages may use `attribute`, such as `pyoxigraph.Store`."""

    attribute = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph: ImportGraph, verbose: bool) -> ContractCheck:
        library, _, name = self.attribute.rpartition(".")
        allowed = tuple(f"{package}." for package in self.allowed)
        importers = [each for each in graph.find_modules_that_directly_import(library) if not each.startswith(allowed)]
        uses = [use for module in sorted(importers) for use in _uses(module, library, name)]
        return ContractCheck(kept=not uses, metadata={"uses": uses})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for use in check.metadata["uses"]:
            output.print_error(f"{use} uses {self.attribute}")


def _uses(module: str, library: str, name: str) -> Iterator[str]:
    path = Path(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    imports = (alias for node in nodes if isinstance(node, ast.Import) for alias in node.names)
    spellings = {f"{alias.asname or library}.{name}" for alias in imports if alias.name == library}
    for node in nodes:
        is_imported = isinstance(node, ast.ImportFrom) and node.module == library
        if (is_imported and any(alias.name in (name, "*") for alias in node.names)) or (
            isinstance(node, ast.Attribute) and ast.unparse(node) in spellings
        ):
            yield f"{path}:{node.lineno}"
