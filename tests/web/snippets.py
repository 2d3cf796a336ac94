"""Runs the snippets of a Dataset's page as they are shown."""

import duckdb


def shown(page, tool):
    page.get_by_role("radio", name=tool).check()
    code = page.get_by_role("region", name=f"Snippet for {tool}")
    return code.inner_text(), code.get_attribute("data-language")


def rows_by_pandas(page):
    exec(shown(page, "pandas")[0], names := {})
    return sorted(names["frame"].itertuples(index=False, name=None))


def rows_by_duckdb(page):
    code, language = shown(page, "DuckDB")
    if language == "sql":
        return sorted(duckdb.connect().sql(code).fetchall())
    exec(code, names := {})
    return sorted(names["table"].fetchall())


def columns_by_sparql(page, client):
    return [str(row["column"]) for row in client.query(shown(page, "SPARQL")[0])]
