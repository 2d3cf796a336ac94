"""XML, YAML, GeoJSON, GeoParquet, Arrow and documents."""

import io
import json
import struct
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tests.ingest.wrappers.files import nulls, only_table, read, said, types

FLEET = """<?xml version="1.0" encoding="{}"?>
<fleet xmlns="urn:fleet" issued="2024-05-01"><ships>
  <ship id="1"><name>{}</name><port><zip>01234</zip></port><flag>a</flag><flag>b</flag></ship>
  <ship id="2"><tons unit="t">2.5</tons></ship>
</ships></fleet>"""


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Åsa"), ("utf-16", "Åsa"), ("iso-8859-2", "Łódź"), ("shift_jis", "さくら")]
)
def test_xml_has_a_row_for_each_repeated_element(encoding, name):
    reading = read("fleet.xml", FLEET.format(encoding, name).encode(encoding))
    table = only_table(reading)
    strings = dict.fromkeys(("name", "port.zip", "flag[]", "tons.@unit"), "string")
    assert (table.rows, types(table)) == (2, {"@id": "integer", "tons": "decimal", **strings})
    assert (table.columns[1].first, nulls(table)["tons"]) == ([name, None], 1)
    assert reading.facets == {"@issued": "2024-05-01"}


def test_xml_with_several_lists_is_one_row():
    table = only_table(read("a.xml", "<a><b>1</b><b>2</b><c><d>x</d></c><c/></a>"))
    assert (table.rows, types(table)) == (1, {"b[]": "integer", "c[].d": "string"})


def test_xml_reads_no_external_entity_and_multiplies_no_internal_one(tmp_path):
    (tmp_path / "private").write_text("hidden")
    declared = f'<!ENTITY x SYSTEM "{(tmp_path / "private").as_uri()}"><!ENTITY y "own">'
    [column] = only_table(read("a.xml", f"<!DOCTYPE a [{declared}]><a><b>&x;&y;</b></a>")).columns
    assert column.maximum == "own"
    assert "other entities" in read("a.xml", '<!DOCTYPE a [<!ENTITY x "ha"><!ENTITY y "&x;&x;">]><a>&y;</a>').error
    assert "line 2" in read("a.xml", "<a>\n<b></a>").error


def test_yaml_keeps_codes_merges_anchors_and_constructs_nothing(tmp_path):
    text = f"""
- &base {{land: NO, zip: 01234, tons: 2.5, open: true, since: 2024-01-02}}
- {{<<: *base, tons: 4, made: !!python/object/apply:os.mkdir ["{tmp_path}/made"]}}
---
land: SE
"""
    table = only_table(read("ports.yml", text))
    strings = dict.fromkeys(("land", "zip", "made[]"), "string")
    assert (table.rows, types(table)) == (3, {"tons": "double", "open": "boolean", "since": "date", **strings})
    assert (nulls(table)["zip"], (tmp_path / "made").exists()) == (1, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12)), "aliases expand"),
        ("a: &a [*a]", "no finished anchor"),
        ("a: " + "[" * 500 + "]" * 500, "nested"),
        ("a: 1\nb: [", "not valid YAML at line"),
    ],
)
def test_yaml_that_is_broken_or_boundless_is_an_error(text, cause):
    assert cause in read("a.yaml", text).error


@pytest.mark.parametrize("points", [2, 60_000])
def test_geojson_has_a_row_for_each_feature_and_a_box(points):
    line = {"type": "LineString", "coordinates": [[5, 6, 900]] * points + [[-3.5, 40]]}
    features = [{"type": "Feature", "geometry": each, "properties": {"quay": 1}} for each in (line, None)]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::4258"}}
    text = json.dumps({"type": "FeatureCollection", "crs": crs, "features": features})
    reading = read("quays.json", text)
    assert (reading.format, reading.crs, reading.bounds) == ("geojson", "EPSG:4258", (-3.5, 6, 5, 40))
    assert (only_table(reading).rows, nulls(only_table(reading))) == (2, {"quay": 0, "geometry": 1})
    assert read("quays.json", text, values=False).bounds is None


def test_a_position_that_is_no_number_is_remarked():
    reading = read("a.geojson", '{"geometry": {"type": "MultiPoint", "coordinates": [["9", "9"], [NaN, 7], [1, 2]]}}')
    assert (reading.bounds, "not numbers" in said(reading)) == ((1, 2, 1, 2), True)


def test_other_json_under_the_name_of_geojson_is_json():
    assert read("a.geojson", '{"a": 1}').wrapper == "json"


@pytest.mark.parametrize("stated", [{}, {"bbox": [1, -2, 7, 8]}])
def test_geoparquet_has_the_box_of_its_footer_or_its_values(stated):
    shapes = [struct.pack("<BIdd", 1, 1, 1, 8), None, struct.pack(">BIII4d", 0, 3, 1, 2, 7, 0, 3, -2)]
    column = {"encoding": "WKB", "crs": {"id": {"authority": "EPSG", "code": 3857}}, **stated}
    metadata, stream = {"geo": json.dumps({"primary_column": "g", "columns": {"g": column}})}, io.BytesIO()
    pq.write_table(pa.table({"g": shapes}, metadata=metadata), stream)
    reading = read("a.parquet", stream.getvalue())
    assert (reading.crs, reading.bounds, said(reading)) == ("EPSG:3857", (1, -2, 7, 8), "")


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("statistics", [True, False])
def test_arrow_is_read_as_a_file_or_a_stream(writer, statistics):
    stream, rows = io.BytesIO(), pa.table({"id": [1, 2, 3], "at": [{"x": 1.5}] * 3})
    with writer(stream, rows.schema) as file:
        file.write_table(rows, max_chunksize=2)
    table = only_table(read("export", stream.getvalue(), statistics=statistics))
    assert (table.rows, types(table)) == (3, {"id": "integer", "at.x": "double"})


def html():
    head = '<meta charset="koi8-r"><title>Tide tables</title><meta name="Keywords" content="tide, moon">'
    return f"<html><head>{head}<script>hidden()</script></head><p>High <b>wa</b>ter<p>вода".encode("koi8-r")


def docx():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as package:
        runs = "<w:t>High wa</w:t><w:instrText>hidden</w:instrText><w:t>ter</w:t>"
        package.writestr("word/document.xml", f'<w:document xmlns:w="urn:w"><w:p>{runs}</w:p></w:document>')
        package.writestr("docProps/core.xml", "<p><title>Tide tables</title><keywords>tide; moon</keywords></p>")
    return stream.getvalue()


def pdf():
    file, content, stream = pypdf.PdfWriter(), DecodedStreamObject(), io.BytesIO()
    page = file.add_blank_page(200, 200)
    content.set_data(b"BT /F 12 Tf (High water) Tj ET")
    page.replace_contents(content)
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject({NameObject("/F"): font})})
    file.add_metadata({"/Title": "Tide tables", "/Keywords": "tide, moon"})
    file.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize("make", [html, docx, pdf])
def test_a_document_has_a_title_keywords_and_text(make):
    name = f"tides.{make.__name__}"
    reading, private = read(name, make()), read(name, make(), values=False)
    assert (reading.format, reading.title, reading.keywords) == (make.__name__, "Tide tables", ["tide", "moon"])
    assert "High water" in reading.text
    assert "hidden" not in reading.text
    assert ("вода" in reading.text, reading.members) == (make is html, [])
    assert (private.error, private.title, private.keywords, private.text) == (None, None, [], "")


@pytest.mark.parametrize(
    "meta", ["<meta charset=iso-8859-2>", '<meta http-equiv="Content-Type" content="text/html; Charset=iso-8859-2">']
)
def test_a_page_is_read_in_the_charset_that_it_declares(meta):
    assert read("a.html", f"{meta}<title>Łódź</title>".encode("iso-8859-2")).title == "Łódź"
