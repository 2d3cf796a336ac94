import re
import tomllib

import msgspec
import pytest

import kg
from kg.model.settings import Settings
from kg.store.folder import FORMAT, StoreFolder


def test_a_store_of_a_newer_format_is_refused_untouched(folder):
    folder.format.write_text(f"{FORMAT + 1}\n")
    before = sorted(folder.path.rglob("*"))
    with pytest.raises(kg.StoreError, match="Upgrade lake-kg"), kg.connect(folder.path) as client:
        client.query("ASK {}")
    assert sorted(folder.path.rglob("*")) == before


def test_reading_does_not_make_a_store(tmp_path):
    with pytest.raises(kg.StoreError, match="no store"), kg.connect(tmp_path / "typo") as client:
        client.query("ASK {}")
    assert not (tmp_path / "typo").exists()


def test_a_folder_of_other_files_is_not_made_a_store(write):
    with pytest.raises(kg.StoreError, match="already holds other files"):
        StoreFolder(write({"a.csv": "x\n1\n"})).create()


def test_the_commented_settings_are_the_defaults(folder):
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", folder.settings.read_text())
    shown = msgspec.convert(tomllib.loads(text), Settings)
    examples = {name: getattr(Settings(), name) for name in ("rule", "sso", "mail", "schedule", "publish")}
    assert all(getattr(shown, name) != default for name, default in examples.items())
    assert msgspec.structs.replace(shown, **examples) == Settings()


def test_a_misspelt_setting_is_named(folder, client):
    folder.settings.write_text('[[rule]]\nmatch = "hr"\nvalus = false\n')
    with pytest.raises(kg.BadInput, match="unknown setting `valus`"):
        client.query("ASK {}")


def test_a_repeated_heading_is_refused_with_the_remedy(folder, client):
    folder.settings.write_text('[publish]\ntitle = "Town"\n\n[publish]\npublisher = "Town hall"\n')
    with pytest.raises(kg.BadInput, match=r"(?s)line 4.*may appear only once"):
        client.query("ASK {}")
