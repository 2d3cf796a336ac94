"""Declares the settings of one store, as `kg.toml` gives them."""

import re
from datetime import time
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from kg.model.spans import HOW_TO_WRITE, SECONDS, span_seconds

Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0)]
Name = Annotated[str, Meta(min_length=1)]

_FIELD, _MOST_FIELDS = re.compile(r"\{(\w+)\}"), 6
MAX_DOCUMENT_MB = 256
EVERYONE = "*"
AREAS = ("landing", "working", "harbor", "discovery", "access")


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the file. A misspelt key is an error, since ignoring it could store what was meant to be withheld."""


class QuerySettings(Section, frozen=True, kw_only=True):
    """Limits of SPARQL queries."""

    timeout: Seconds = 30
    """Seconds that one query may take, waiting included."""
    memory_mb: Positive = 2048
    """Memory that one query may use, and the size of its answer."""
    workers: Positive = 8
    """Queries that may run at once."""
    per_caller: Positive | None = None
    """Those of them that one caller may run, once the store is guarded. By default half."""

    @property
    def caller_limit(self) -> int:
        """How many queries of one caller may run at once."""
        return self.per_caller or max(1, self.workers // 2)


class NetworkSettings(Section, frozen=True, kw_only=True):
    """Whom the server may call, and how it is reached."""

    allow_hosts: tuple[Name, ...] = ()
    """Hosts that may be called, as `host` or `host:port`."""
    cors: tuple[Name, ...] = ()
    """Web origins that may read, or `"*"`."""
    public_url: Annotated[str, Meta(pattern=r"^https?://[\w.:\[\]-]+/?$")] | None = None
    """The scheme and host that users see behind a proxy."""


class GroupRights(Section, frozen=True, kw_only=True):
    """The rights of one group of the provider."""

    read: tuple[Name, ...] = ()
    """The Catalogs that its members may read."""
    write: tuple[Name, ...] = ()
    """Those that they may write."""
    administer: tuple[Name, ...] = ()
    """Those for which they may issue tokens."""
    admin: bool = False
    """Whether they may do anything."""


class SsoSettings(Section, frozen=True, kw_only=True):
    """The OpenID Connect provider of single sign-on."""

    issuer: Name
    """The provider's URL."""
    client_id: Name
    """The catalog's name at the provider. Its secret is read from `KG_SSO_CLIENT_SECRET`."""
    audience: Name | None = None
    """What a bearer token must name as its audience, if not `client_id`."""
    scopes: tuple[Name, ...] = ("profile", "email")
    """The scopes that are asked for, beside `openid`."""
    name_claim: Name = "email"
    """The claim that names a person."""
    groups_claim: Name = "groups"
    """The claim that lists a person's groups."""
    token_days: Annotated[float, Meta(gt=0, le=366)] = 30
    """The longest life of a token that people issue themselves."""
    groups: dict[Name, GroupRights] = field(default_factory=dict)
    """The rights of each group."""

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"(https://[^/\s@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[^\s?#]*)?", self.issuer
        ):
            raise ValueError("issuer must be an https:// URL, or an http:// one on this machine")
        if "/.well-known/" in self.issuer:
            raise ValueError("issuer must end before /.well-known/")


class SessionSettings(Section, frozen=True, kw_only=True):
    """The sessions of browsers."""

    hours: Annotated[float, Meta(gt=0, le=24 * 366)] = 12
    """How long a browser stays signed in."""


class OntologySettings(Section, frozen=True, kw_only=True):
    """Outside ontologies."""

    endpoint: Name | None = None
    """The SPARQL endpoint that `kg term` fetches from."""
    timeout: Seconds = 60
    """Seconds that HermiT may take, and that the endpoint may stay silent."""


class ApiSettings(Section, frozen=True, kw_only=True):
    """The REST API."""

    transaction_timeout: Seconds = 600
    """Seconds after which an idle transaction is rolled back."""


class LineageSettings(Section, frozen=True, kw_only=True):
    """How runs meet versions."""

    slack: Annotated[float, Meta(ge=0)] = 60
    """Seconds by which a file's time may lie outside the run that wrote it, and provenance may be out of order."""


class UsageSettings(Section, frozen=True, kw_only=True):
    """The record of who used what."""

    track: bool = True
    """Whether usage is recorded."""
    retention_days: Annotated[float, Meta(gt=0)] = 90
    """Days after which a record is deleted."""


class EventSettings(Section, frozen=True, kw_only=True):
    """Events, triggers and their delivery."""

    retention_days: Annotated[float, Meta(gt=0, le=100_000)] = 365
    """How long events are kept."""
    trigger_timeout: Seconds = 10
    """Seconds that checking one trigger may take."""
    delivery_timeout: Seconds = 10
    """Seconds that a subscriber may take to accept an event."""
    alert_delay: Seconds = 10
    """Seconds without a write before an alert is sent."""


class MailSettings(Section, frozen=True, kw_only=True):
    """The server that sends alerts by e-mail."""

    host: Name
    """The mail server's name."""
    sender: Name
    """The address that alerts come from."""
    port: Annotated[int, Meta(gt=0, lt=65536)] = 587
    """465 is TLS from the start, and any other port uses STARTTLS."""
    user: Name | None = None
    """The login, whose password is read from `KG_SMTP_PASSWORD`."""


class CrawlSettings(Section, frozen=True, kw_only=True):
    """Limits of crawls."""

    timeout: Seconds = 60
    """Seconds that reading one file may take. Large files get more."""
    memory_mb: Positive = 4096
    """Memory that reading one file may use."""
    poll_interval: Seconds = 30
    """Seconds between crawls of a watched root that is not local."""
    ignore: tuple[Name, ...] = ()
    """Patterns to leave out."""


class InferenceSwitches(Section, frozen=True, kw_only=True):
    domains: bool | None = None
    similarity: bool | None = None
    joins: bool | None = None
    versions: bool | None = None
    anomalies: bool | None = None
    rules: bool | None = None


class PushSettings(Section, frozen=True, kw_only=True):
    """Pushed documents."""

    max_mb: Annotated[int, Meta(gt=0, le=MAX_DOCUMENT_MB)] = 64
    """The size of one document, at most 256."""
    contexts: dict[Name, Name] = field(default_factory=dict)
    """The absolute path of the file that stands for the URL of each remote JSON-LD context."""


class ProjectSettings(Section, frozen=True, kw_only=True):
    """A project's folder."""

    folder: Name | None = None
    """Holds queries, rules, shapes and domains, beside the store's own."""


class PublishSettings(Section, frozen=True, kw_only=True):
    """The published catalog."""

    title: Name | None = None
    """Its title."""
    description: Name | None = None
    """Its description."""
    publisher: Name | None = None
    """Who publishes it."""
    urls: dict[Name, Name] = field(default_factory=dict)
    """The public address of each folder, file or bucket."""

    def __post_init__(self) -> None:
        for place, url in self.urls.items():
            if not re.match(r"[/~]|[a-zA-Z][\w+.-]*://", place):
                raise ValueError(f"{place!r} in urls must be an absolute path or a URL")
            if not re.fullmatch(r"[a-z][a-z\d+.-]*://[\w.-]+(:\d+)?(/([\w.~!$&'()*+,;=:@/-]|%[\da-fA-F]{2})*)?", url):
                raise ValueError(f"{url!r} in urls must be a URL with no space, password or query")


class JobSettings(Section, frozen=True, kw_only=True):
    """A crawl or a backup that a server runs by itself."""

    name: str
    """Names the job."""
    crawl: Name | None = None
    """The root to crawl. Give this or `backup`."""
    backup: Name | None = None
    """The existing folder to put backups in."""
    every: str | None = None
    """A span such as `"6h"`. Give this or `at`."""
    at: str | None = None
    """A time of day such as `"02:30"`."""
    keep: Positive | None = None
    """How many backups stay, by default 7."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]{0,63}", self.name):
            raise ValueError("a job's name must be up to 64 letters, digits, dots, hyphens and underscores")
        if (self.crawl is None) == (self.backup is None) or (self.every is None) == (self.at is None):
            raise ValueError("a job needs either crawl or backup, and either every or at")
        if self.every is not None and not 1 <= self.interval <= 366 * SECONDS["d"]:
            raise ValueError(f"every must be {HOW_TO_WRITE}, from a second to a year")
        if self.at is not None and not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", self.at):
            raise ValueError('at must be a time of day, such as "02:30"')
        if self.crawl and self.keep:
            raise ValueError("keep is for backups")
        if "\0" in self.target or not re.match(r"/|[a-zA-Z][\w+.-]*://" if self.crawl else "/", self.target):
            raise ValueError(f"{self.kind} must be an absolute path" + (" or a URL" if self.crawl else ""))
        if re.match(r"(?i)[^/]*://([^/]*:.*@|.*[?&]\w*(password|secret|token|key)=)", self.target):
            raise ValueError("a URL here would show its password; put that in the server's environment, as PGPASSWORD")

    @property
    def kind(self) -> Literal["crawl", "backup"]:
        return "crawl" if self.crawl else "backup"

    @property
    def target(self) -> str:
        return self.crawl or self.backup or ""

    @property
    def interval(self) -> float:
        return span_seconds(self.every or "") or 0

    @property
    def time_of_day(self) -> time:
        return time.fromisoformat((self.at or "").zfill(5))

    @property
    def when(self) -> str:
        return f"daily at {self.at}" if self.at else f"every {self.every}"

    @property
    def kept(self) -> int:
        return self.keep or 7


class RuleSettings(Section, frozen=True, kw_only=True):
    """Settings for the files that `match` covers. Where several rules set a key, the last one wins."""

    match: Name
    """A pattern of paths, or a location."""
    area: Name | None = None
    """The Area that the Dataset belongs to."""
    projects: tuple[Name, ...] | None = None
    """Its Projects."""
    object_type: Name | None = None
    """What it is."""
    wrapper: Name | None = None
    """The wrapper that reads the file."""
    statistics: bool | None = None
    """`false` keeps names, types and row counts only."""
    values: bool | None = None
    """`false` keeps a column's counts and sketch, but no minimum, maximum, frequent values or preview."""
    personal_values: bool | None = None
    """`true` keeps those even for personal columns."""
    encoding: Name | None = None
    """Overrules the detected encoding."""
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    """Overrules the detected delimiter."""
    skip_rows: Count | None = None
    """How many rows lie above the table."""
    header_rows: Count | None = None
    """How many rows the header has."""
    footer_rows: Count | None = None
    """How many rows at the end are no data."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers could be read two ways."""
    day_first: bool | None = None
    """Whether the day precedes the month, where dates could be read two ways."""
    records: Name | None = None
    """The path of the rows in a JSON document."""
    orient: Literal["columns", "index"] | None = None
    """How the rows of a JSON object of objects lie."""
    last_year: Annotated[int, Meta(ge=100, le=9999)] | None = None
    """The latest year that a year of two digits can mean."""
    feed: Literal["increments", "copies", "off"] | None = None
    """Overrules how files are grouped into a table."""
    layout: Name | None = None
    """The end of each file's path, with `{table}`, `{date}` and partition keys in braces."""
    sensitivity: Annotated[float, Meta(ge=0.01, le=100)] | None = None
    """From 0.01 to 100, by default 1. For example, 2 halves the bands outside which data is an anomaly."""
    infer: InferenceSwitches = InferenceSwitches()
    """Switches inference off or on again, as in `infer = { joins = false }`."""

    def __post_init__(self) -> None:
        if self.layout is None:
            return
        fields, rest = _FIELD.findall(self.layout), _FIELD.sub("_", self.layout)
        example = 'such as "{table}/{region}/{date}/*.csv"'
        if re.search(r"[{}]|\*\*", rest) or not all(rest.split("/")):
            raise ValueError(f"layout must be the end of a file's path, with names in braces and no **, {example}")
        if len(set(fields)) < len(fields):
            raise ValueError("layout must have each name in braces only once; write * where it comes again")
        if any(len(re.findall(r"[{*]", segment)) > _MOST_FIELDS for segment in self.layout.split("/")):
            raise ValueError(f"layout may have at most {_MOST_FIELDS} names and stars between two slashes")
        if self.feed in ("copies", "off"):
            raise ValueError(f'a layout makes one table of its files, so leave it out with feed = "{self.feed}"')


class Settings(Section, frozen=True, kw_only=True):
    query: QuerySettings = QuerySettings()
    network: NetworkSettings = NetworkSettings()
    sso: SsoSettings | None = None
    sessions: SessionSettings = SessionSettings()
    ontology: OntologySettings = OntologySettings()
    api: ApiSettings = ApiSettings()
    crawl: CrawlSettings = CrawlSettings()
    events: EventSettings = EventSettings()
    mail: MailSettings | None = None
    lineage: LineageSettings = LineageSettings()
    usage: UsageSettings = UsageSettings()
    project: ProjectSettings = ProjectSettings()
    publish: PublishSettings = field(default_factory=PublishSettings)
    push: PushSettings = field(default_factory=PushSettings)
    areas: dict[Name, tuple[Name, ...]] = field(default_factory=lambda: {area: (area,) for area in AREAS})
    """Each Area, with the names of the folders that stand for it. Giving the table replaces all five."""
    rule: tuple[RuleSettings, ...] = ()
    schedule: tuple[JobSettings, ...] = ()

    def __post_init__(self) -> None:
        if len({job.name for job in self.schedule}) < len(self.schedule):
            raise ValueError("two jobs under [[schedule]] have the same name")
