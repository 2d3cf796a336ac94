"""Lets MkDocs follow the manual's links to files outside docs/, by copying those into the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

PROJECT = Path(__file__).parents[1]
OUTSIDE = re.compile(r"\]\(\.\./([^)#]+)")


def place(name):
    """Name a file in the site. Browsers show `.txt`, where they would download `.py`."""
    return f"source/{name}.txt"


def on_files(files, config):
    for name in {name for page in files.documentation_pages() for name in OUTSIDE.findall(page.content_string)}:
        if (PROJECT / name).is_file():
            files.append(File.generated(config, place(name), abs_src_path=str(PROJECT / name)))
    return files


def on_page_markdown(markdown, **_):
    return OUTSIDE.sub(lambda found: f"]({place(found[1])}", markdown)
