"""The round trip of notes through a spreadsheet."""

import csv
import io

import pytest

import kg

pytestmark = pytest.mark.slow
AWKWARD = ("=SUM(A1)", "+1 day", "@home", "'=quoted", "'tis", "007", "1 May", "TRUE", 'a;b,"c"\nd"', "Größe")


@pytest.fixture
def lake(client, write, read_here):
    names = ",".join(f"c{n}" for n in range(len(AWKWARD)))
    client.crawl(write({"mills.csv": "name,=wheel\nupper,3\n", "wide.csv": f"{names}\n{'1,' * 9}1\n"}))
    client.tag("mills.csv", description="Mühlen", owners="Millers, Ltd", keywords=["old", "wet"], facets={"Tier": "1"})
    return client


def exported(lake):
    return list(csv.DictReader(io.StringIO(lake.export_notes().decode("utf-8-sig"), newline="")))


def saved(rows, encoding="utf-8", delimiter=",", heading=str, errors="strict"):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerows([map(heading, rows[0]), *(row.values() for row in rows)])
    return text.getvalue().encode(encoding, errors)


def test_only_the_changed_cell_is_written_however_the_sheet_is_saved(lake):
    forms = (("utf-8-sig", ",", str), ("cp1252", ";", str.upper), ("utf-16", "\t", str.title))
    for form in forms:
        rows = exported(lake)
        rows[2]["description"] = f"Côté; {form[0]}"
        lake.tag("mills.csv", keywords=f"added in {form[0]}")
        assert [(e.column, e.notes) for e in lake.import_notes(saved(rows[::-1], *form))] == [
            ("=wheel", ["description"])
        ]
        assert lake.show("mills.csv").columns[1].description == f"Côté; {form[0]}"
    assert len(lake.show("mills.csv").keywords) == 5


def test_text_that_looks_like_a_formula_stays_text_both_ways(lake):
    for n, text in enumerate(AWKWARD):
        lake.tag("wide.csv", column=f"c{n}", description=text)
    rows = exported(lake)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert lake.import_notes(saved(rows)).commit is None
    columns = rows[4:]
    for row, text in zip(columns, [each["description"] for each in columns][::-1], strict=True):
        row["description"] = text
    lake.import_notes(saved(rows))
    assert [each.description for each in lake.show("wide.csv").columns] == list(AWKWARD[::-1])


def test_every_kind_of_note_is_set_and_cleared(lake):
    rows = exported(lake)
    rows[0] |= {"description": "", "owners": "Bakers <b@example.org>; Carters", "keywords": "wet, new"}
    rows[0] |= {"status": "Deprecated", "successor": "wide.csv", "facet:Tier": "2"}
    assert len(lake.import_notes(saved(rows), dry_run=True)) == 1 and lake.show("mills.csv").description == "Mühlen"
    lake.import_notes(saved(rows))
    now = lake.show("mills.csv")
    assert (now.description, now.owners, now.keywords) == (None, ["Bakers", "Carters"], ["new", "wet"])
    assert (now.stewardship.standing, now.facets) == ("deprecated: use wide.csv", [("Tier", "2")])
    assert lake.import_notes(saved(rows)).commit is None


def test_an_error_names_its_row_and_nothing_is_written(lake):
    for cells in ({"status": "gold"}, {"description": "#NAME?"}, {"terms": "Unheard of"}, {"dataset": "gone.csv"}):
        rows = exported(lake)
        rows[0]["description"] = "Fine"
        rows[3] |= cells
        with pytest.raises(kg.BadInput, match="row 5: "):
            lake.import_notes(saved(rows))
    with pytest.raises(kg.BadInput, match=r"row 2: .* \? in place of"):
        lake.import_notes(saved(exported(lake), "ascii", errors="replace"))
    with pytest.raises(kg.BadInput, match="workbook"):
        lake.import_notes(b"PK\x03\x04")
    assert lake.show("mills.csv").description == "Mühlen"


def test_a_cell_that_someone_else_changed_meanwhile_is_a_conflict(lake):
    rows = exported(lake)
    rows[0]["description"], rows[1]["description"] = "Mine", "Also mine"
    lake.tag("mills.csv", description="Theirs")
    with pytest.raises(kg.EditConflict) as refusal:
        lake.import_notes(saved(rows))
    assert [(each.row, each.theirs, each.yours) for each in refusal.value.conflicts] == [(2, ["Theirs"], ["Mine"])]
    assert lake.show("mills.csv").columns[0].description is None
    lake.import_notes(saved(rows), overwrite=True)
    assert lake.show("mills.csv").description == "Mine"


def test_the_edits_of_a_file_that_moved_meanwhile_reach_it_or_are_warned_of(lake, write):
    rows, root = exported(lake), write({})
    rows[0]["description"], rows[1]["description"] = "Mills", "As on the map"
    (root / "mills.csv").rename(root / "moved.csv")
    lake.crawl(root)
    assert not lake.import_notes(saved(rows)).warnings
    moved = lake.show("moved.csv")
    assert (moved.description, moved.columns[0].description) == ("Mills", "As on the map")
    assert f"has moved to <{moved.iri}>" in lake.tag("mills.csv", keywords="dry").warnings[0]


def test_a_sheet_whose_encoding_is_guessed_wrongly_garbles_no_note(lake):
    for text, encoding in (("Żółć młynów", "cp1250"), ("Größe der Mühle", "mac-roman"), ("Größe der Mühle", "cp850")):
        lake.tag("mills.csv", description=text)
        for cell in (text, f"{text}, by year"):
            rows = exported(lake)
            rows[0]["description"] = cell
            with pytest.raises(kg.BadInput, match=r"row 2: ") as refusal:
                lake.import_notes(saved(rows, encoding))
            assert "CSV UTF-8" in refusal.value.remedy
        assert lake.show("mills.csv").description == text


def test_a_garbled_heading_makes_no_second_facet(lake):
    lake.tag("mills.csv", description="Mills", facets={"młyn": "1"})
    with pytest.raises(kg.BadInput, match="heading facet:młyn"):
        lake.import_notes(saved(exported(lake), "cp1250"))


def test_an_accent_is_corrected_in_unicode_and_new_text_in_a_guessed_encoding_is_warned_of(lake):
    rows = exported(lake)
    rows[0]["description"] = "Mählen"
    assert not lake.import_notes(saved(rows)).warnings
    rows = exported(lake)
    rows[0]["description"] = "Mählen à côté"
    assert "read as cp1252: check the letters of row 2" in lake.import_notes(saved(rows, "cp1252")).warnings[0]
    assert lake.show("mills.csv").description == "Mählen à côté"


def test_headings_that_differ_only_in_case_are_one_note_unless_a_row_fills_both(lake):
    rows = [row | {"facet:tier": "", "Description": ""} for row in exported(lake)]
    rows[3] |= {"facet:tier": "2", "Description": "Wide"}
    assert [sorted(each.notes) for each in lake.import_notes(saved(rows))] == [["description", "facet:Tier"]]
    assert (lake.show("mills.csv").description, lake.show("wide.csv").description) == ("Mühlen", "Wide")
    rows[0]["facet:tier"] = "3"
    with pytest.raises(kg.BadInput, match="row 2: two columns have the heading 'facet:Tier', and differ"):
        lake.import_notes(saved(rows))


def test_keys_that_differ_only_in_case_come_back_apart_even_if_one_has_gone(lake):
    lake.tag("wide.csv", facets={"tier": "2"})
    rows = exported(lake)
    assert not lake.import_notes(saved(rows))
    lake.tag("wide.csv", remove_facets="tier")
    assert not lake.import_notes(saved(rows))
