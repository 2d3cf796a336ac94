"""Triggers and subscribers. Both see every Catalog, so they are for administrators."""

from flask import Response

from kg.api.events import Condition, NewSubscriber, NewTrigger, Subscriber, Trigger
from kg.api.tabular import Listing
from kg.endpoint.routing import Call, Routes

routes = Routes()


@routes.add("GET", "/api/triggers", "admin")
def list_triggers(call: Call) -> Listing[Trigger]:
    """List every trigger, with how often it has fired and why it is failing, if it is."""
    return Listing(call.dispatcher.triggers.listed())


@routes.add("POST", "/api/triggers", "admin", 201)
def add_trigger(call: Call, body: NewTrigger) -> Trigger:
    """Add a named condition, which fires once for each new match."""
    return call.dispatcher.triggers.add(body)


@routes.add("POST", "/api/triggers/test", "admin")
def test_trigger(call: Call, body: Condition) -> Listing[dict[str, str]]:
    """List what a condition matches now. Nothing fires."""
    return Listing([match.values for match in call.dispatcher.triggers.matches(body)])


@routes.add("DELETE", "/api/triggers", "admin", 204)
def remove_trigger(call: Call, name: str) -> Response:
    """Remove a trigger, and forget what it has matched."""
    call.dispatcher.triggers.remove(name)
    return Response(status=204)


@routes.add("GET", "/api/subscribers", "admin")
def list_subscribers(call: Call) -> Listing[Subscriber]:
    """List every subscriber, with its cursor and why it is failing, if it is."""
    return Listing(call.dispatcher.deliveries.listed())


@routes.add("POST", "/api/subscribers", "admin", 201)
def add_subscriber(call: Call, body: NewSubscriber) -> Subscriber:
    """Deliver events to a webhook or to NATS JetStream. Only this reply holds a webhook's signing key."""
    return call.dispatcher.deliveries.add(body)


@routes.add("DELETE", "/api/subscribers", "admin", 204)
def remove_subscriber(call: Call, name: str) -> Response:
    """Stop delivering to a subscriber."""
    call.dispatcher.deliveries.remove(name)
    return Response(status=204)
