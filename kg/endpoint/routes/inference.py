"""Serves the routes that explain facts, reject inferred ones and list the rules."""

from msgspec import Struct

from kg.api.explanation import ExplainedFacts, FactName, Rules
from kg.endpoint.routing import Call, Routes
from kg.explore.facts import explain, lift_rejection, reject

routes = Routes()


class Rejection(Struct):
    changed: bool


@routes.add("GET", "/api/why", "read")
def why(
    call: Call, subject: str, column: str | None = None, predicate: str | None = None, object: str | None = None
) -> ExplainedFacts:
    """Explain where facts come from, with the rule and the evidence of each that is inferred."""
    name = FactName(subject=subject, column=column, predicate=predicate, object=object)
    return ExplainedFacts(explain(call.view, call.services.explainer, name))


@routes.add("PUT", "/api/rejection", "write")
def reject_fact(call: Call, subject: str, predicate: str, object: str, column: str | None = None) -> Rejection:
    """Reject an inferred fact, and with it all that follows from it alone."""
    name = FactName(subject=subject, column=column, predicate=predicate, object=object)
    return Rejection(call.commit(lambda view: reject(view, name)).number is not None)


@routes.add("DELETE", "/api/rejection", "write")
def unreject_fact(call: Call, subject: str, predicate: str, object: str, column: str | None = None) -> Rejection:
    """Let a rejected fact be inferred again."""
    name = FactName(subject=subject, column=column, predicate=predicate, object=object)
    return Rejection(call.commit(lambda view: lift_rejection(view, name)).number is not None)


@routes.add("GET", "/api/rules", "admin")
def rules(call: Call) -> Rules:
    """List the rules, once any change to their files is applied."""
    call.services.writer.catch_up()
    return Rules(call.services.reasoner.listed())


@routes.add("POST", "/api/rules/rebuild", "admin")
def rebuild_rules(call: Call) -> Rules:
    """Derive all that the rules conclude afresh, and try suspended ones again."""
    call.services.writer.rebuild(retry=True)
    return Rules(call.services.reasoner.listed())
