"""The API's description of itself."""

from typing import Any

from kg.endpoint.openapi import describe_api
from kg.endpoint.routing import Call, Routes

routes = Routes()


@routes.add("GET", "/api/openapi.json", "read")
def get_openapi(call: Call) -> dict[str, Any]:
    """Return this description, in OpenAPI 3.1."""
    from kg.endpoint.routes import ROUTES  # which holds this route too

    return describe_api(ROUTES)
