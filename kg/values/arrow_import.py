"""Imports Arrow without pandas, which Arrow would import to check its first list, doubling the start-up."""

import importlib
import sys
from contextvars import ContextVar

IS_OWN_PROCESS = ContextVar("IS_OWN_PROCESS", default=False)
"""Set by the `kg` command. In a user's program, Arrow must go on knowing a DataFrame when it is given one."""


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def load_arrow() -> None:
    sys.meta_path.insert(0, refusal := _NoPandas())
    try:
        importlib.import_module("pyarrow.compute").sum(importlib.import_module("pyarrow").array([0]))
    finally:
        sys.meta_path.remove(refusal)
