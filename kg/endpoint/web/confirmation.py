"""Asks before a form does something that its sender may not expect."""

import hashlib

from flask import Response, request

from kg.endpoint.routing import Call
from kg.endpoint.web.rendering import render


def ask(call: Call, question: str, consequence: str, button: str, back: str) -> Response | None:
    """Return the page that asks, or None if the form agrees already. If the consequence has changed, it asks again."""
    agreement = hashlib.sha256(consequence.encode(errors="replace")).hexdigest()
    if request.form.get("agreed") == agreement:
        return None
    fields = [(name, value) for name, value in request.form.items(multi=True) if name != "agreed"]
    told = {"question": question, "consequence": consequence, "button": button, "back": back}
    return render(call, "ask.html", status=409, allow=None, fields=[*fields, ("agreed", agreement)], **told)
