"""What a restricted writer's event may say. Its inputs are kept wherever they lie, but as names only."""

from msgspec.structs import replace

from kg.ingest.openlineage.datasets import resolve
from kg.ingest.openlineage.events import JobOrDataset, LineageEvent
from kg.ingest.openlineage.facets import items, pairs, text
from kg.ingest.openlineage.report import Report


def within_rights(report: Report, event: LineageEvent) -> LineageEvent:
    if report.caller.admin:
        return event
    return replace(
        event,
        inputs=[_trimmed(report, named) for named in event.inputs or ()],
        outputs=[_trimmed(report, named) for named in event.outputs or ()],
        dataset=event.dataset and _trimmed(report, event.dataset),
    )


def _trimmed(report: Report, named: JobOrDataset) -> JobOrDataset:
    def is_writable(namespace: str | None, name: str | None) -> bool:
        return bool(namespace and name and report.may_write(resolve(report.editor, namespace, name)))

    if not is_writable(named.namespace, named.name):
        if named.facets or named.input_facets:
            report.warnings.append(f"{named.name}: its facets are left out, since you may not write to its Catalog")
        return JobOrDataset(named.namespace, named.name)
    links = list(items(named.facets, "symlinks", "identifiers"))
    kept = [link for link in links if is_writable(text(link, "namespace"), text(link, "name"))]
    if kept == links:
        return named
    report.warnings.append(f"{named.name}: a symlink is left out, since you may not write to its Catalog")
    return replace(named, facets={**pairs(named.facets), "symlinks": {"identifiers": kept}})
