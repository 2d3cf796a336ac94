"""Lays a message out for Slack or Teams. Users' text goes only where neither reads markup or mentions."""

from html import escape
from typing import Any

from kg.events.alerts.messages import Message

_OPEN = "Open in the catalog"


def slack(message: Message) -> dict[str, Any]:
    sections = [{"type": "plain_text", "text": line, "emoji": False} for line in (message.title, *message.lines)]
    sections.append({"type": "mrkdwn", "text": f"<{escape(message.link, quote=False)}|{_OPEN}>", "verbatim": True})
    return {
        "text": escape(message.title, quote=False),  # for notifications
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": section} for section in sections],
    }


def teams(message: Message) -> dict[str, Any]:
    """Make an Adaptive Card. A `TextBlock` would read Markdown, and a `TextRun` does not."""
    runs = [{"text": message.title, "weight": "Bolder"}, *({"text": line} for line in message.lines)]
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", **run}]} for run in runs],
        "actions": [{"type": "Action.OpenUrl", "title": _OPEN, "url": message.link}],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


LAYOUTS = {"slack": slack, "teams": teams}
