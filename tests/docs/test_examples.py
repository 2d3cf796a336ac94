"""The manual's examples work. Each page is followed from the top, on a fresh copy of the served demo.

docs/architecture.md says how to write an example. `pytest tests/docs -k PAGE -s` shows what a page's examples print.
"""

import doctest
import gc
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as root_command
from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake
from kg.endpoint.server import ServerOptions, serving
from kg.model.settings_file import load_settings
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).parents[2]
TUTORIAL = PROJECT / "docs/tutorial.md"
DEMO_URL = "http://127.0.0.1:7878"
EXEMPT = re.compile(r"#.*\b(needs|until stopped)\b")
EMPTY_ANSWER = re.compile(r"^(0 (results|rows)|No |Nothing |no \w+ found)", re.MULTILINE)
FOR_OTHER_PROGRAMS = {"mcp.json", "pyproject.toml"}
"""Files that no example can use. Each has a test of its own below."""


class Example(NamedTuple):
    place: str
    language: str
    file: str | None
    text: str


class Command(NamedTuple):
    line: str
    words: list[str]
    comment: str
    shown: str


def examples(page):
    text = page.read_text(encoding="utf-8")
    return [
        Example(f"{page.name}:{len(text[: found.start(2)].splitlines())}", found[2], found[1], found[3])
        for found in re.finditer(r"(?ms)(?:`([\w/-]+\.\w+)`:\n\n)?^```([^\n]*)\n(.*?)^```$", text)
    ]


def commands(example):
    """A `console` block has a prompt before each command, and what it prints below."""
    if example.language == "console":
        parts = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", example.text)
    else:
        parts = [(line, "") for line in re.split(r"\n(?=\S)", example.text.strip())]
    heading = parts.pop(0)[0] if EXEMPT.match(example.text) else ""
    for line, shown in parts:
        words = shlex.split(line.replace("\\\n", ""), comments=True)
        yield Command(line, words, heading + "".join(re.findall(r"  #[^'\n]*$", line)), shown)


def parse(words):
    """Parses the words after `kg` as click would, and runs nothing."""
    context = root_command.make_context("kg", list(words))
    while isinstance(context.command, click.Group):
        # Click keeps the subcommand's name to itself, so it is found again among the words.
        words = words[len(words) - len(context.args) - 1 :]
        name, command, words = context.command.resolve_command(context, words)
        context = command.make_context(name, list(words), parent=context)


class Reader:
    """Does with each example what its reader would."""

    def __init__(self, url, lake):
        self.url, self.lake, self.names = url, lake, {"__name__": "example"}

    def follow(self, example):
        if example.file:
            self.save(example)
        elif example.language in ("sh", "console"):
            for command in commands(example):
                self.enter(command)
        elif not EXEMPT.match(example.text):
            ways = {"python": self.python, "sparql": self.sparql, "turtle": self.push}
            assert example.language in ways, "name its language, or the file to save it as, or say what it needs"
            ways[example.language](example.text)

    def save(self, example):
        path = Path(example.file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(example.text, encoding="utf-8")
        if path.name == "kg.toml":
            load_settings(path)

    def enter(self, command):
        if EXEMPT.search(command.comment):
            if "kg" in command.words:
                parse(command.words[command.words.index("kg") + 1 :])
            return
        status, output = self.kg(command.words[1:]) if command.words[0] == "kg" else self.shell(command.line)
        print(f"$ {command.line}\n{output}")
        expected = re.search(r"exits (\d+)", command.comment)
        assert status == (int(expected[1]) if expected else 0), f"{command.line}\n{output}"
        if command.shown:
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(command.shown, output, flags), f"it now prints:\n{output}"
        else:
            # tests/explore/saved checks that only the query that is meant to be mistaken gets a hint unasked.
            shows_a_hint = command.line.startswith("kg query '") and "\nHint: " in output
            assert shows_a_hint or not EMPTY_ANSWER.search(output), f"{command.line} finds nothing in the demo"

    def kg(self, words):
        words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
        result = CliRunner().invoke(root_command, words, prog_name="kg")
        if result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        if target:
            Path(target).write_bytes(result.stdout_bytes)
        return result.exit_code, result.stderr if target else result.output

    def shell(self, line):
        assert set(re.findall(r"\w+://[\w.:-]+", line)) <= {DEMO_URL}, "an example may call the demo's server alone"
        line = line.replace(DEMO_URL, self.url)
        done = subprocess.run(line, shell=True, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout + done.stderr

    def python(self, text):
        exec(text.replace(DEMO_URL, self.url), self.names)

    def sparql(self, text):
        if re.match("INSERT|DELETE", text):
            assert self.lake.update(text).added
        else:
            assert self.lake.query(text), "it finds nothing in the demo"

    def push(self, text):
        pushed = self.lake.push(text)
        assert pushed.added
        assert not pushed.warnings


PAGES = [page for page in (PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))) if examples(page)]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Where `kg demo --dir` was, and a copy of what it left. IRIs hold the place, so every page works there."""
    place = tmp_path_factory.mktemp("manual").resolve() / "demo"
    write_sample_lake(place / "lake")
    date_sample_lake(place / "lake")
    with kg.connect(place / "store") as lake:
        lake.crawl(place / "lake", jobs=1)
        push_sample_lineage(lake, place / "lake")
        lake.search("customers")  # or each page would index what was pushed
    gc.freeze()  # Closing a store collects garbage, and the libraries are loaded only now.
    return place, place.rename(place.with_name("kept"))


@pytest.fixture
def reader(demo, monkeypatch, tmp_path, read_here):
    place, kept = demo
    with ExitStack() as stack:
        shutil.copytree(kept, place)
        stack.callback(shutil.rmtree, place)
        monkeypatch.chdir(place)
        monkeypatch.setenv("KG_STORE", "store")
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        url = stack.enter_context(serving(StoreFolder("store"), ServerOptions(port=0)))
        yield Reader(url, stack.enter_context(kg.connect()))


@pytest.mark.thorough
@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL], ids=lambda page: page.stem)
def test_the_examples_work_on_the_demo(page, reader, program):
    if "\ncurl " in page.read_text(encoding="utf-8"):
        program("curl")
    for example in examples(page):
        try:
            reader.follow(example)
        except Exception as error:
            error.add_note(f"in the example at {example.place}")
            raise


def test_the_tutorial_prints_what_it_says(tmp_path, monkeypatch, read_here):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testfile(str(TUTORIAL), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed


def test_a_file_that_is_saved_is_used():
    unused = {
        example.file
        for found in map(examples, PAGES)
        for at, example in enumerate(found, 1)
        if example.file and not example.file.startswith(("store/", "lake/"))
        if not any(Path(example.file).name in later.text for later in found[at:])
    }
    assert unused == FOR_OTHER_PROGRAMS


def saved_as(name):
    (text,) = (example.text for page in PAGES for example in examples(page) if example.file == name)
    return text


def test_the_setting_for_agents_names_a_command():
    (server,) = json.loads(saved_as("mcp.json"))["mcpServers"].values()
    assert server["command"] == "kg"
    parse(server["args"])


def test_a_wrapper_is_registered_as_the_built_in_ones_are():
    shown, ours = (
        tomllib.loads(text)["project"]["entry-points"]
        for text in (saved_as("pyproject.toml"), (PROJECT / "pyproject.toml").read_text(encoding="utf-8"))
    )
    assert shown.keys() == ours.keys()


def test_a_wrong_example_fails(reader, tmp_path):
    page = tmp_path / "page.md"
    for text, complaint in {
        "```sh\nkg show absent.csv\n```": "absent.csv",
        "```sh\nkg search customers   # exits 1\n```": "0 == 1",
        "```sh\nkg search zzzzzzzz\n```": "finds nothing",
        "```sh\nkg --store other trigger add a --absent   # needs a server\n```": "--absent",
        "```console\n$ kg search customers\nsomething else\n```": "it now prints",
        "```\nkg search customers\n```": "name its language",
        '`store/kg.toml`:\n\n```toml\nabsent = "key"\n```': "unknown setting",
    }.items():
        page.write_text(text)
        (example,) = examples(page)
        with pytest.raises((AssertionError, kg.KgError, click.UsageError), match=complaint):
            reader.follow(example)
