"""Reports runs to a server, as OpenLineage events."""

from uuid import NAMESPACE_URL, uuid5


def table(name, **columns):
    """Name a table. Each of `columns` is computed from the `TABLE.COLUMN` that it is given."""
    fields = {
        column: {"inputFields": [{"namespace": "s3://port", "name": parent, "field": field}]}
        for column, (parent, field) in ((column, source.split(".")) for column, source in columns.items())
    }
    return {"namespace": "s3://port", "name": name, "facets": {"columnLineage": {"fields": fields}} if fields else {}}


def run_id(job, day=1):
    return str(uuid5(NAMESPACE_URL, f"{job}/{day}"))


def report(http, job, *, day=1, state="COMPLETE", inputs=(), outputs=(), within=None, **facets):
    if within:
        facets["parent"] = {"run": {"runId": run_id(within, day)}, "job": {"namespace": "port", "name": within}}
    event = {
        "eventType": state,
        "eventTime": f"2024-01-{day:02}T06:00:00Z",
        "run": {"runId": run_id(job, day), "facets": facets},
        "job": {"namespace": "port", "name": job},
        "inputs": inputs,
        "outputs": outputs,
    }
    http.post("/api/v1/lineage", json=event).raise_for_status()
