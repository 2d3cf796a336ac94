"""The manual names every command, flag, route and setting."""

import re
from pathlib import Path

import click
import msgspec

import kg
import kg.capture
from kg.cli import kg as root_command
from kg.endpoint.routes import ROUTES
from kg.model.settings import Settings

PROJECT = Path(__file__).parent.parent
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def commands(command, words):
    yield words, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{words} {name}")


def settings(kind):
    if isinstance(kind, msgspec.inspect.StructType):
        for field in kind.fields:
            yield field.encode_name
            yield from settings(getattr(field.type, "item_type", field.type))


def test_every_command_and_flag_is_documented():
    found = dict(commands(root_command, "kg"))
    flags = {max(p.opts, key=len) for c in found.values() for p in c.params if isinstance(p, click.Option)}
    assert not [name for name in (*found, *flags) if not re.search(rf"{name}(?![\w-])", MANUAL)]


def test_every_route_is_documented():
    paths = {route.path.partition("<")[0] for route in ROUTES}
    assert not [path for path in paths if path not in MANUAL]


def test_every_setting_is_documented():
    page = (PROJECT / "docs/settings.md").read_text()
    assert not [
        name for name in settings(msgspec.inspect.type_info(Settings)) if not re.search(rf"[`\[]{name}\b", page)
    ]


def test_every_public_name_is_documented():
    methods = [name for name in dir(kg.Client) if not name.startswith("_")]
    methods += [name for kind in (kg.capture.Run, kg.capture.ProvenanceType) for name in dir(kind) if name[0] != "_"]
    assert not [
        name for name in (*kg.__all__, *kg.capture.__all__, *methods) if not re.search(rf"[`.]{name}\b", MANUAL)
    ]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {
        page: {(page.parent / link).resolve() for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())}
        for page in PAGES
    }
    assert not [link for found in links.values() for link in found if not link.exists()]
    assert set(PAGES[1:]) <= links[PAGES[0]]
