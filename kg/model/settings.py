"""`kg.toml`: the settings of one store."""

import re
import tomllib
from collections.abc import Callable, Sequence
from datetime import time
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from kg.model.errors import BadInput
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
    timeout: Seconds = 30
    memory_mb: Positive = 2048
    workers: Positive = 8
    per_caller: Positive | None = None

    @property
    def caller_limit(self) -> int:
        """How many queries of one caller may run at once."""
        return self.per_caller or max(1, self.workers // 2)


class NetworkSettings(Section, frozen=True, kw_only=True):
    allow_hosts: tuple[Name, ...] = ()
    cors: tuple[Name, ...] = ()
    public_url: Annotated[str, Meta(pattern=r"^https?://[\w.:\[\]-]+/?$")] | None = None


class GroupRights(Section, frozen=True, kw_only=True):
    read: tuple[Name, ...] = ()
    write: tuple[Name, ...] = ()
    administer: tuple[Name, ...] = ()
    admin: bool = False


class SsoSettings(Section, frozen=True, kw_only=True):
    issuer: Name
    client_id: Name
    audience: Name | None = None
    """What a bearer token must name as its audience, if not `client_id`."""
    scopes: tuple[Name, ...] = ("profile", "email")
    name_claim: Name = "email"
    groups_claim: Name = "groups"
    token_days: Annotated[float, Meta(gt=0, le=366)] = 30
    groups: dict[Name, GroupRights] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"(https://[^/\s@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[^\s?#]*)?", self.issuer
        ):
            raise ValueError("issuer must be an https:// URL, or an http:// one on this machine")
        if "/.well-known/" in self.issuer:
            raise ValueError("issuer must end before /.well-known/")


class SessionSettings(Section, frozen=True, kw_only=True):
    hours: Annotated[float, Meta(gt=0, le=24 * 366)] = 12


class OntologySettings(Section, frozen=True, kw_only=True):
    endpoint: Name | None = None
    timeout: Seconds = 60


class ApiSettings(Section, frozen=True, kw_only=True):
    transaction_timeout: Seconds = 600


class LineageSettings(Section, frozen=True, kw_only=True):
    slack: Annotated[float, Meta(ge=0)] = 60


class UsageSettings(Section, frozen=True, kw_only=True):
    track: bool = True
    retention_days: Annotated[float, Meta(gt=0)] = 90


class EventSettings(Section, frozen=True, kw_only=True):
    retention_days: Annotated[float, Meta(gt=0, le=100_000)] = 365
    trigger_timeout: Seconds = 10
    delivery_timeout: Seconds = 10
    alert_delay: Seconds = 10


class MailSettings(Section, frozen=True, kw_only=True):
    host: Name
    sender: Name
    port: Annotated[int, Meta(gt=0, lt=65536)] = 587
    user: Name | None = None


class CrawlSettings(Section, frozen=True, kw_only=True):
    timeout: Seconds = 60
    memory_mb: Positive = 4096
    poll_interval: Seconds = 30
    ignore: tuple[Name, ...] = ()


class InferenceSwitches(Section, frozen=True, kw_only=True):
    domains: bool | None = None
    similarity: bool | None = None
    joins: bool | None = None
    versions: bool | None = None
    anomalies: bool | None = None
    rules: bool | None = None


class PushSettings(Section, frozen=True, kw_only=True):
    max_mb: Annotated[int, Meta(gt=0, le=MAX_DOCUMENT_MB)] = 64
    contexts: dict[Name, Name] = field(default_factory=dict)
    """The file that stands for each remote JSON-LD context."""


class ProjectSettings(Section, frozen=True, kw_only=True):
    folder: Name | None = None
    """Holds queries, rules, shapes and domains, beside the store's own."""


class PublishSettings(Section, frozen=True, kw_only=True):
    title: Name | None = None
    description: Name | None = None
    publisher: Name | None = None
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
    crawl: Name | None = None
    backup: Name | None = None
    every: str | None = None
    at: str | None = None
    keep: Positive | None = None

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


class Rule(Section, frozen=True, kw_only=True):
    """Settings for the files that `match` covers. Where several rules set a key, the last one wins."""

    match: Name
    area: Name | None = None
    projects: tuple[Name, ...] | None = None
    object_type: Name | None = None
    wrapper: Name | None = None
    statistics: bool | None = None
    values: bool | None = None
    personal_values: bool | None = None
    encoding: Name | None = None
    delimiter: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    skip_rows: Count | None = None
    header_rows: Count | None = None
    footer_rows: Count | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    records: Name | None = None
    orient: Literal["columns", "index"] | None = None
    last_year: Annotated[int, Meta(ge=100, le=9999)] | None = None
    feed: Literal["increments", "copies", "off"] | None = None
    layout: Name | None = None
    """The end of each file's path, with `{table}`, `{date}` and partition keys in braces."""
    sensitivity: Annotated[float, Meta(ge=0.01, le=100)] | None = None
    """Narrows the bands outside which data is an anomaly."""
    infer: InferenceSwitches = InferenceSwitches()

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
    """Each area, with the names of the folders that stand for it."""
    rule: tuple[Rule, ...] = ()
    schedule: tuple[JobSettings, ...] = ()

    def __post_init__(self) -> None:
        if len({job.name for job in self.schedule}) < len(self.schedule):
            raise ValueError("two jobs under [[schedule]] have the same name")


class SettingsFile:
    """Gives the settings as `kg.toml` has them now. `adjust` lays command-line flags over the file."""

    def __init__(self, path: Path, adjust: Callable[[Settings], Settings] | None = None) -> None:
        self._path = path
        self._adjust = adjust
        self._loaded: tuple[object, Settings] | None = None

    def __call__(self) -> Settings:
        try:
            status = self._path.stat()
            fingerprint: object = (status.st_mtime_ns, status.st_size)
        except FileNotFoundError:
            fingerprint = None
        if self._loaded is None or self._loaded[0] != fingerprint:
            settings = load_settings(self._path)
            self._loaded = (fingerprint, self._adjust(settings) if self._adjust else settings)
        return self._loaded[1]


def load_settings(path: Path) -> Settings:
    """Read a settings file. A missing file gives the defaults."""
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Settings)
    except FileNotFoundError:
        return Settings()
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, UnicodeDecodeError) as error:
        cause = re.sub(r"`\$\.", "`", str(error)).replace("Object contains unknown field", "unknown setting")
        raise BadInput(f"{path}: {cause}", "Correct the file; docs/settings.md lists every setting.") from error


def is_allowed(url: str, allowed: Sequence[str]) -> bool:
    """Tell whether an HTTP URL points to one of the hosts, each written `host` (any port) or `host:port`."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return False
    # Parsers disagree on where the host of `a@b` or `a\\b` is, so those are never allowed.
    if parts.scheme not in ("http", "https") or not parts.hostname or {"@", "\\"} & set(parts.netloc):
        return False
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return not {host, f"{host}:{port}"}.isdisjoint(entry.lower() for entry in allowed)
