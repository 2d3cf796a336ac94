"""A rule that withholds values holds however the data is reached, and for what is stored already."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from kg.ingest.crawl.rules import PathRules
from kg.model.settings import RuleSettings, Settings

pytestmark = pytest.mark.usefixtures("read_here")
WARD = "landing/ward"


def table(word):
    return f"id,finding\n1,{word}\n2,{word}\n"


def stored(client, word="quince"):
    client.export(output := io.BytesIO())
    return word.encode() in output.getvalue() or bool(client.search(word).results)


@pytest.fixture
def withhold(folder):
    return lambda pattern: folder.settings.write_text(f'[[rule]]\nmatch = "{pattern}"\nvalues = false\n')


@pytest.fixture
def lake(write):
    return write({f"{WARD}/stays.csv": table("quince"), "landing/shop/fruit.csv": table("medlar")})


@pytest.mark.parametrize("pattern", [WARD, "ward", "ward/", "landing/*/stays.csv", "./landing/ward", "landing/**/st*"])
def test_a_rule_holds_from_every_root(client, lake, withhold, pattern):
    withhold(pattern)
    for root in (lake / WARD / "stays.csv", lake / WARD, lake / "landing", lake, lake.parent):
        assert not client.crawl(root).warnings and not stored(client), root
    assert stored(client, "medlar")


def test_a_rule_holds_for_the_files_of_a_run(client, lake, withhold):
    withhold(WARD)
    assert not client._crawl_files(list(lake.rglob("*.csv")))
    assert stored(client, "medlar") and not stored(client)


@pytest.mark.parametrize(
    ("pattern", "base", "location"),
    [
        ("landing/ward", "s3://lake/landing/ward", "s3://lake/landing/ward/a.csv"),
        ("ward", "s3://ward/2024", "s3://ward/2024/a.csv"),
        ("./ward", "s3://lake/ward/a.csv", "s3://lake/ward/a.csv"),
    ],
)
def test_only_what_a_rule_withholds_reaches_beyond_its_path(pattern, base, location):
    rules = PathRules(Settings(rule=(RuleSettings(match=pattern, values=False, area="vault", delimiter=";"),)), base)
    placement, options = rules.for_dataset(location)
    assert not options.values and options.delimiter is None and placement.area != "vault"


def test_patterns_keep_their_meaning_and_an_exception_gains_no_reach():
    rules = [
        RuleSettings(match="./hr", values=False),
        RuleSettings(match="pay", values=False),
        RuleSettings(match="open", values=True),
    ]
    applied = PathRules(Settings(rule=tuple(rules)), "s3://open/lake")
    paths = ("hr/a", "x/hr/a", "pay/a", "pay/open/a", "payroll/a")
    kept = [path for path in paths if applied.for_dataset(f"s3://open/lake/{path}")[1].values]
    assert kept == ["x/hr/a", "pay/open/a", "payroll/a"]


@pytest.mark.parametrize("target", [WARD, f"{WARD}/stays.csv"])
def test_a_rule_holds_behind_a_link(client, lake, withhold, target):
    withhold(WARD)
    (lake / "landing/shop/link.csv").symlink_to(lake / target)
    assert client.crawl(lake / "landing/shop").created == 2 and not stored(client)


@pytest.mark.parametrize(("pattern", "root"), [("private", "."), ("deep/private", WARD), ("private", "deep/private")])
def test_a_rule_that_names_a_link_holds_at_its_target(client, lake, withhold, pattern, root):
    (lake / "deep").mkdir()
    (lake / "deep/private").symlink_to(lake / WARD)
    withhold(pattern)
    assert client.crawl(lake / root).created and not stored(client)


def packed(write):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in {"ward/a.csv": table("quince"), "ward/b.txt": "A quince.", "c.csv": table("medlar")}.items():
            archive.writestr(name, text)
    return write({"all.zip": content.getvalue()})


def tables(write):
    root = write({"readme.txt": "Read me."})
    with closing(sqlite3.connect(root / "all.db")) as database:
        for name, word in (("ward", "quince"), ("shop", "medlar")):
            database.executescript(f"CREATE TABLE {name} (a TEXT); INSERT INTO {name} VALUES ('{word}'), ('{word}')")
    return root


@pytest.mark.parametrize("pattern", ["ward", "all.*#ward", "all.*/ward"])
@pytest.mark.parametrize("make", [packed, tables])
def test_a_rule_can_name_what_is_within_a_file(client, write, withhold, make, pattern):
    withhold(pattern)
    root = make(write)
    assert not client.crawl(root).warnings
    assert stored(client, "medlar") and not stored(client)
    withhold("other")
    client.crawl(root)
    assert stored(client)
    withhold(pattern)
    client.crawl(root)
    assert stored(client, "medlar") and not stored(client) and not client.check().faults
    assert client.crawl(root).files_read == 0


@pytest.mark.parametrize("setting", ['[[rule]]\nmatch = "ward"\nvalues = false', '[crawl]\nignore = ["ward/"]'])
@pytest.mark.parametrize("root", [".", "landing/shop"])
def test_a_new_setting_reaches_old_versions_and_deleted_datasets(client, folder, lake, write, setting, root):
    write({f"{WARD}/gone.csv": table("quince-gone"), f"{WARD}/note.md": "# Quince\n\nA quince a day."})
    write({f"{WARD}/beds/day={n}/part-0.csv": table(f"quince{n}") for n in range(2)})
    client.crawl(lake)
    (write({f"{WARD}/stays.csv": table("quince-later")}) / WARD / "gone.csv").unlink()
    client.crawl(lake)
    folder.settings.write_text(setting)
    client.crawl(lake / root)
    assert not stored(client) and not stored(client, "Quince") and stored(client, "medlar")
    assert not client.check().faults
    client.prune(0, only=["searches"])
    assert not [file for file in folder.path.rglob("*") if file.is_file() and b"quince" in file.read_bytes()]
    folder.settings.write_text("")
    client.crawl(lake)
    assert stored(client, "quince-later") and stored(client, "quince1")


@pytest.mark.parametrize("is_early", [True, False])
def test_a_captured_output_keeps_no_metadata_of_a_withheld_file(client, lake, withhold, is_early):
    places = {"quince": lake / WARD / "out.nc", "medlar": lake / "out.nc"}
    streams = [{"id": at.parent.name, "location": at.as_uri(), "content": [{"site": v}]} for v, at in places.items()]
    if is_early:
        withhold(WARD)
    client.push(json.dumps([{"_id": "one", "type": "lineage", "runId": "run", "name": "write", "streams": streams}]))
    assert stored(client) != is_early
    withhold(WARD)
    client.prune()
    assert stored(client, "medlar") and not stored(client) and not client.check().faults


def test_a_prune_applies_a_rule_to_data_that_is_out_of_reach(client, lake, withhold):
    client.crawl(lake)
    shutil.rmtree(lake)
    withhold(WARD)
    client.prune()
    assert not stored(client) and stored(client, "medlar")


@pytest.mark.parametrize("pattern", ["ward/", WARD, "stays.csv"])
def test_no_link_leads_round_ignore(client, folder, lake, pattern):
    (lake / "landing/shop/file.csv").symlink_to(lake / WARD / "stays.csv")
    (lake / "landing/shop/folder").symlink_to(lake / WARD)
    folder.settings.write_text(f'[crawl]\nignore = ["{pattern}"]')
    for root in (lake, lake / "landing/shop/folder", lake / "landing/shop/file.csv", lake.parent):
        client.crawl(root)
        assert not stored(client), root


def test_ignore_covers_a_target_outside_the_root_but_not_the_folders_above_the_root(client, folder, lake):
    (lake / "landing/shop/folder").symlink_to(lake / WARD)
    folder.settings.write_text('[crawl]\nignore = ["ward/", "landing/"]')
    assert client.crawl(lake / "landing/shop").created == 1 and not stored(client)


def test_a_rule_that_matches_nothing_is_reported(client, folder, lake, write):
    write({"days/day=1/part-0.csv": table("a")})
    patterns = ("landing/wart", WARD, "day=1", "days/")
    folder.settings.write_text("".join(f'[[rule]]\nmatch = "{each}"\nobject_type = "x"\n' for each in patterns))
    for root in (lake, lake / "landing/shop"):
        (warning,) = client.crawl(root).warnings
        assert '"landing/wart" matches nothing' in warning
