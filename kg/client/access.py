"""Manages Catalogs, and the tokens that give access to them."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from kg.api import access as access_api
from kg.api import catalogs as catalogs_api
from kg.api.access import Grant, Issued
from kg.api.catalogs import Catalog, CatalogChange, Requirement, parse_requirement
from kg.client.connection import Connection, Place, listed, location_of
from kg.client.transport import Request

Places = Place | Iterable[Place]
Requirements = str | Iterable[str | Requirement]


class Catalogs(Connection):
    def catalogs(self) -> catalogs_api.Catalogs:
        """List the Catalogs that you may read."""
        return self._transport.get("/api/catalogs", catalogs_api.Catalogs)

    def create_catalog(
        self,
        name: str,
        dirs: Places,
        *,
        require: Requirements = (),
        facets: Mapping[str, str] | None = None,
        public: bool = False,
        take_from: str | Iterable[str] = (),
    ) -> Catalog:
        """Create a Catalog over directories, and move their metadata into it.

        A requirement is a `Requirement`, or text: `KEY`, `KEY=ONE,OTHER`, `KEY~PATTERN` or `KEY^^DATATYPE`.
        `take_from` names the Catalogs whose data may thereby be shown to more people.
        """
        added = (_locations(dirs), _required(require), dict(facets or {}))
        return self._define("POST", name, CatalogChange(*added, public, take_from=listed(take_from)))

    def change_catalog(
        self,
        name: str,
        *,
        dirs: Places = (),
        require: Requirements = (),
        facets: Mapping[str, str] | None = None,
        public: bool | None = None,
        remove_dirs: Places = (),
        remove_require: Iterable[str] = (),
        remove_facets: Iterable[str] = (),
        into: str | None = None,
        take_from: str | Iterable[str] = (),
    ) -> Catalog:
        """Add to a Catalog and take from it. A requirement or a Facet replaces that of the same key.

        To show data to more people, name the Catalog that removed directories go `into`, or those to `take_from`.
        """
        removed = (_locations(remove_dirs), listed(remove_require), listed(remove_facets))
        added = (_locations(dirs), _required(require), dict(facets or {}))
        return self._define("PATCH", name, CatalogChange(*added, public, *removed, into, listed(take_from)))

    def remove_catalog(self, name: str, *, into: str | None = None) -> None:
        """Remove a Catalog. Its data goes `into` another, or else to those around it if nobody new would see it."""
        self._transport.send(Request("DELETE", "/api/catalogs", {"name": name, "into": into}, repeatable=False))

    def _define(self, method: str, name: str, change: CatalogChange) -> Catalog:
        request = Request(method, "/api/catalogs", {"name": name}, json=change, writes=True, repeatable=False)
        return self._transport.call(request, Catalog)


def _locations(places: Places) -> list[str]:
    return list(map(location_of, listed(places)))


def _required(given: Requirements) -> list[Requirement]:
    return [parse_requirement(each) if isinstance(each, str) else each for each in listed(given)]


class Tokens(Connection):
    def create_token(
        self,
        name: str,
        *,
        read: str | Iterable[str] = (),
        write: str | Iterable[str] = (),
        administer: str | Iterable[str] = (),
        admin: bool = False,
        expires: datetime | timedelta | None = None,
    ) -> str:
        """Issue a token, which ends no later than your own. From the first one on, the server asks for tokens."""
        if isinstance(expires, timedelta):
            expires = datetime.now(UTC) + expires
        read, write, administer = (tuple(listed(each)) for each in (read, write, administer))
        until = expires and expires.astimezone(UTC)
        grant = Grant(name=name, read=read, write=write, administer=administer, admin=admin, expires=until)
        request = Request("POST", "/api/tokens", json=grant, writes=True, repeatable=False)
        return self._transport.call(request, Issued).token

    def tokens(self) -> access_api.Tokens:
        """List the tokens that you hold or administer, without their secrets."""
        return self._transport.get("/api/tokens", access_api.Tokens)

    def revoke_token(self, name: str, *, keep_issued: bool = False) -> access_api.Tokens:
        """Revoke one token by its id, or all of a user's by name, and those that they issued.

        With `keep_issued`, the tokens and subscribers that they made count as yours instead.
        """
        request = Request("DELETE", "/api/tokens", {"name": name, "keep_issued": keep_issued})
        return self._transport.call(request, access_api.Tokens)

    def sessions(self) -> access_api.Sessions:
        """List the browsers that are signed in as you, or as somebody whom you administer."""
        return self._transport.get("/api/sessions", access_api.Sessions)

    def end_session(self, name: str) -> access_api.Sessions:
        """End one session by its id, or all of a user's by name."""
        request = Request("DELETE", "/api/sessions", {"name": name}, repeatable=False)
        return self._transport.call(request, access_api.Sessions)
