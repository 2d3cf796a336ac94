"""The web pages. They are routes like any other, but left out of the API's description."""

from kg.endpoint.web import assets, sign_in

PAGES = (
    *assets.routes,
    *sign_in.routes,
)
