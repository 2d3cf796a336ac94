"""The manual names every command, route and public name, none that is gone, and builds with no broken link."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import kg
import kg.capture
from kg.cli import kg as root_command
from kg.cli.jobs import JOBS
from kg.endpoint.routes import ROUTES
from scripts.write_reference import reference

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
REFERENCE = PROJECT / "docs/reference.md"
MANUAL = "\n".join(page.read_text() for page in PAGES)


def commands(command, words):
    yield words, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{words} {name}")


def test_the_reference_is_what_the_code_says():
    assert reference() == REFERENCE.read_text(), "run: make docs"


def test_every_command_has_a_job_in_the_help_and_a_place_in_a_guide():
    assert sorted(name for names in JOBS.values() for name in names) == sorted(root_command.commands)
    guides = "\n".join(page.read_text() for page in PAGES if page != REFERENCE)
    assert not [name for name in root_command.commands if not re.search(rf"kg {name}(?![\w-])", guides)]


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
    paths = {route.path.partition("<")[0] for route in ROUTES if not route.path.startswith("/internal/")}
    assert not [path for path in paths if path not in MANUAL]


def test_the_routes_in_the_text_exist():
    patterns = [re.sub(r"<.*?>", "[^/]+", route.path) for route in ROUTES]
    named = set(re.findall(r"[` ](/api/[\w./-]*\w)[`?]", MANUAL))
    assert not [path for path in named if not any(re.fullmatch(pattern, path) for pattern in patterns)]


def test_every_public_name_is_documented():
    methods = [name for name in dir(kg.Client) if not name.startswith("_")]
    methods += [name for kind in (kg.capture.Run, kg.capture.ProvenanceType) for name in dir(kind) if name[0] != "_"]
    assert not [
        name for name in (*kg.__all__, *kg.capture.__all__, *methods) if not re.search(rf"[`.]{name}\b", MANUAL)
    ]


@pytest.mark.slow
def test_the_site_builds_with_every_page_and_no_broken_link(tmp_path):
    words = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(words, cwd=PROJECT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


def test_the_index_lists_every_page():
    index = PROJECT / "docs/index.md"
    assert {page.name for page in PAGES[1:] if page != index} <= set(re.findall(r"\]\(([\w.-]+)", index.read_text()))


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_from_outside_the_site_lead_to_files_and_headings(name):
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)", (PROJECT / name).read_text())
    assert links and not [to for to, _ in links if not (PROJECT / to).exists()]
    assert not [(to, anchor) for to, anchor in links if anchor and anchor not in anchors(PROJECT / to)]
