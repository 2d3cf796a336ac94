"""Finds users' own shapes, rules, domains and queries, which a store and a project keep in the same four folders."""

from pathlib import Path, PurePosixPath

_SUFFIXES = {
    "shapes": (".ttl", ".shacl", ".nt", ".n3", ".trig", ".rdf", ".xml", ".owl", ".jsonld", ".json"),
    "rules": (".rq",),
    "domains": (".ttl",),
    "queries": (".rq",),
}
EXTENSIONS = tuple(_SUFFIXES)


def files_in(root: Path, kind: str) -> dict[str, Path]:
    """List the files of one kind by their names, such as `rules/large.rq`."""
    if not (folder := root / kind).is_dir():
        return {}
    paths = sorted(folder.rglob("*") if kind == "shapes" else folder.glob("*"))
    return {name: path for path in paths if kind_of(name := path.relative_to(root).as_posix()) and not path.is_dir()}


def kind_of(name: str) -> str | None:
    """Return the kind of file that has this name, or `None` if a store would not read it."""
    kind, *parts = name.split("/")
    suffix = PurePosixPath(name).suffix
    if not parts or any(part[:1] in ("", ".") for part in parts) or (len(parts) > 1 and kind != "shapes"):
        return None
    return kind if (suffix.lower() if kind in ("shapes", "rules") else suffix) in _SUFFIXES.get(kind, ()) else None
