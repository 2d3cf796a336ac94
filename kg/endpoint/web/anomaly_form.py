"""Takes the form that acknowledges anomalies, marks them as expected, or opens them again."""

from flask import Response, request
from pyoxigraph import NamedNode

from kg.api.anomalies import AnomalyVerdict
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.dataset import render_dataset
from kg.endpoint.web.dataset_health import USUAL_SPAN, health_tab
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import see
from kg.endpoint.web.search import Page
from kg.explore.health.anomalies import all_anomalies
from kg.explore.names import find_dataset
from kg.explore.profile.dataset import profile_dataset
from kg.ingest.rdf.anomaly_reviews import review_anomalies
from kg.model.change import Change
from kg.model.errors import BadInput, Conflict
from kg.store.graph.view import GraphView
from kg.values.amounts import counted

routes = Routes()
_DONE = {"acknowledged": "Acknowledged {}.", "expected": "Marked {} as expected.", "open": "Reopened {}."}


@routes.add("POST", "/dataset/anomalies", "write")
def review(call: Call, iri: str, verdict: AnomalyVerdict, page: Page = 1) -> Response:
    """Give one verdict on the chosen anomalies, but never over one that the user has not seen."""
    node, chosen = find_dataset(call.view, iri), list(dict.fromkeys(request.form.getlist("anomaly")))
    note, before = (
        request.form.get("note", "").strip(),
        ("acknowledged", "expected") if verdict == "open" else ("open",),
    )

    def build(view: GraphView) -> Change:
        if not chosen:
            raise BadInput("no anomaly was chosen", "Tick those that the verdict is for.")
        now = {each.id: each.status for each in all_anomalies(view, [node])}
        if changed := [each for each in chosen if now.get(each) not in before]:
            cause = f"nothing was saved, because {counted(len(changed), 'anomaly has', 'anomalies have')} changed"
            raise Conflict(cause, "Someone gave a verdict, or the data was mended. The list below is up to date.")
        return review_anomalies(view, list(map(NamedNode, chosen)), verdict, note or None)

    try:
        call.commit(build)
    except (BadInput, Conflict) as refusal:
        profile = profile_dataset(call.view, call.services.explainer, node)
        values = health_tab(call.view, profile, None, USUAL_SPAN, page)
        return render_dataset(call, profile, "health", status=refusal.status, refusal=refusal, **values)
    done = _DONE[verdict].format(counted(len(chosen), "anomaly", "anomalies"))
    return see(url("/dataset", iri=node.value, tab="health"), done)
