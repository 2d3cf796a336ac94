"""Gives one location to the several ways in which programs spell the address of a table."""

import re
from urllib.parse import unquote

from kg.rdf.globs import has_extension, has_wildcard, words_in

_JDBC = re.compile(r"jdbc:(\w+):(?:\w+:)?(?://|@//|@)([^/;?]+)(?:/([^;?]*))?(.*)", re.IGNORECASE | re.DOTALL)
_JDBC_FILE = re.compile(r"jdbc:(sqlite|duckdb):(/[^?;]*).*", re.IGNORECASE | re.DOTALL)
_DATABASE_OPTION = re.compile(r";database(?:Name)?=([^;]+)", re.IGNORECASE)
_SCHEMES = {"abfs": "abfss", "wasb": "wasbs", "gcs": "gs"}
_DRIVERS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver", "hive2": "hive"}
_PORTS = {"postgres": 5432, "mysql": 3306, "sqlserver": 1433, "oracle": 1521, "redshift": 5439, "db2": 50000}
_WITHOUT_SCHEMAS = ("mysql", "hive", "teradata", "clickhouse")
_PART_WORDS = frozenset(("data", "part", "file", "out", "output", "snappy", "gz", "zstd", "chunk"))
_ID = re.compile(r"[0-9a-f]{8}[0-9a-f-]*")
_QUOTED_SCHEMA = re.compile(r'"((?:[^"]|"")*)"\.(.*)', re.DOTALL)
_SERIAL = re.compile(r"\d{4}[\d_-]*\d|\d{4}")


def standard_address(namespace: str, name: str) -> tuple[str, str]:
    """Respell a namespace and a name as OpenLineage's naming conventions have them."""
    if in_file := _JDBC_FILE.fullmatch(namespace):
        return f"{in_file[1].lower()}://{in_file[2]}", name
    if url := _JDBC.fullmatch(namespace):
        scheme, host, database = _DRIVERS.get(url[1].lower(), url[1].lower()), url[2], url[3]
        if scheme == "oracle" and host.count(":") == 2:
            host, _, database = host.rpartition(":")
        database = database or next(iter(_DATABASE_OPTION.findall(url[4])), "")
        if database and scheme == "postgres" and "." not in name:
            name = f"public.{name}"
        is_short = name.count(".") < (1 if scheme in _WITHOUT_SCHEMAS else 2)
        namespace, name = f"{scheme}://{host}", f"{database}.{name}" if database and is_short else name
    scheme, sign, rest = namespace.partition("://")
    scheme = (_SCHEMES | _DRIVERS).get(scheme.lower(), scheme.lower())
    host, slash, path = rest.partition("/")
    return (f"{scheme}://{host.lower() if scheme in _PORTS else host}{slash}{path}" if sign else namespace), name


def qualified_name(schema: str, table: str) -> str:
    """Join a schema and a table. A schema with a dot is quoted as in SQL, so that no two tables get one name."""
    if "." in schema or schema.startswith('"'):
        schema = '"' + schema.replace('"', '""') + '"'
    return f"{schema}.{table}"


def schema_and_table(name: str) -> tuple[str, str]:
    """Split what `qualified_name` has joined."""
    if quoted := _QUOTED_SCHEMA.fullmatch(name):
        return quoted[1].replace('""', '"'), quoted[2]
    schema, _, table = name.partition(".")
    return schema, table


def other_spellings(location: str) -> list[str]:
    """List the locations that mean the same: by a scheme's other name, or with or without the usual port."""
    scheme, _, rest = location.partition("://")
    if port := _PORTS.get(scheme):
        host, slash, path = rest.partition("/")
        other = host.removesuffix(f":{port}") if ":" in host else f"{host}:{port}"
        return [f"{scheme}://{other}{slash}{path}"] if other != host else []
    return [f"{other}://{rest}" for pair in _SCHEMES.items() if scheme in pair for other in pair if other != scheme]


def table_location(location: str) -> str:
    """Return the folder for which a partition, a part file or a wildcard over all its files stands.

    Files with a name of their own, such as `dt=2031-01-05/refunds.csv`, may share their folders with other tables.
    """
    scheme, sign, rest = location.partition("://")
    root, *names = rest.split("/")
    if not sign or not names or "#" in location:
        return location
    end, last = len(names), unquote(names[-1])
    is_file = has_extension(last) and "=" not in last
    is_within = end > 1 and _is_partition(names[-2])
    if re.match(r"part-[\d*]", last) or (is_file and (is_within or has_wildcard(last)) and _is_part(last, names[:-1])):
        end -= 1
    elif is_file and is_within:
        start = _table_end(names, end - 1)
        folders = [re.sub(r"%3D.*\d.*", "%3D%2A", name) for name in names[start:-1]]
        file = names[-1] if "%" in names[-1] or folders == names[start:-1] else _SERIAL.sub("%2A", names[-1])
        return "/".join([f"{scheme}://{root}", *names[:start], *folders, file])
    start = _table_end(names, end)
    if start == 0:  # a whole bucket is seldom one table, and `env=prod` is then no partition
        start = next((at for at in range(end) if re.search(r"[\d*]", unquote(names[at]))), end)
        if start == 0 and has_wildcard(unquote(names[0])):
            return location
    return "/".join([f"{scheme}://{root}", *names[:start]])


def _is_partition(name: str) -> bool:
    return "%3D" in name or set(unquote(name)) == {"*"}


def _table_end(names: list[str], end: int) -> int:
    while end and _is_partition(names[end - 1]):
        end -= 1
    return end


def _is_part(file: str, folders: list[str]) -> bool:
    """Tell whether a file's name says no more than that it is one of a table's files."""
    table = folders[: _table_end(folders, len(folders))][-1:]
    known = _PART_WORDS.union(*(words_in(unquote(name).lower()) for name in table))
    return known.issuperset(words_in(_ID.sub("0", file.lower())))
