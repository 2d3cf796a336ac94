import doctest
from pathlib import Path

TUTORIAL = Path(__file__).parent.parent / "docs/tutorial.md"


def test_the_tutorial_prints_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testfile(str(TUTORIAL), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed
