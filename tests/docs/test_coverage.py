"""The manual names every command, flag, route and setting, and none that is gone."""

import inspect
import re
from pathlib import Path

import click
import msgspec

import kg
import kg.capture
from kg.cli import kg as root_command
from kg.endpoint.routes import ROUTES
from kg.model.settings import Settings

PROJECT = Path(__file__).parents[2]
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


def test_the_commands_in_the_text_exist_with_their_flags():
    found = dict(commands(root_command, "kg"))
    wrong = []
    for mention in re.findall(r"`(kg [a-z][^`]*)`", MANUAL):
        name = max((name for name in found if f"{mention} ".startswith(f"{name} ")), key=len)
        command, rest = found[name], mention.removeprefix(name)
        flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        unknown_command = isinstance(command, click.Group) and re.match(" [a-z]", rest)
        if unknown_command or set(re.findall(r"(?<=[ \[])--?[a-z][\w-]*", rest)) - flags:
            wrong.append(mention)
    assert not wrong


def test_the_methods_in_the_text_take_their_keywords():
    wrong = []
    for name, arguments in re.findall(r"`(?:lake\.|Client\.)?(\w+)\(([^`]*)\)`", MANUAL):
        if method := getattr(kg.Client, name, None):
            parameters = inspect.signature(method).parameters
            takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
            if not takes_any and set(re.findall(r"(\w+)=", arguments)) - set(parameters):
                wrong.append(f"{name}({arguments})")
    assert not wrong


def test_every_route_is_documented():
    paths = {route.path.partition("<")[0] for route in ROUTES}
    assert not [path for path in paths if path not in MANUAL]


def test_the_routes_in_the_text_exist():
    patterns = [re.sub(r"<.*?>", "[^/]+", route.path) for route in ROUTES]
    named = set(re.findall(r"[` ](/api/[\w./-]*\w)[`?]", MANUAL))
    assert not [path for path in named if not any(re.fullmatch(pattern, path) for pattern in patterns)]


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


def test_links_lead_to_headings_that_exist():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w/-]+\.md)#([^)]+)", page.read_text())]
    assert not [(page.name, to, anchor) for page, to, anchor in links if anchor not in anchors(page.parent / to)]
