"""Stylesheets, scripts and icons, from the package itself."""

from pathlib import Path

from flask import Response, request, send_from_directory

from kg.endpoint.routing import Call, Routes

routes = Routes()
_FOLDER = Path(__file__).parent / "static"
_YEAR = 365 * 24 * 3600


def static(name: str) -> str:
    """Return a static file's URL, which changes with the file so that browsers may cache it."""
    return f"/static/{name}?v={(_FOLDER / name).stat().st_mtime_ns // 1_000_000:x}"


@routes.add("GET", "/static/<path:name>", "open")
def asset(call: Call, name: str) -> Response:
    return send_from_directory(_FOLDER, name, max_age=_YEAR if "v" in request.args else 0)
