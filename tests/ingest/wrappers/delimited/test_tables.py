import pytest

from kg.ingest.wrappers.delimited import tables
from kg.model.reading import ReadOptions
from kg.values.gate import gate_for
from tests.ingest.wrappers.files import only_table, read, said, types

HEADER, BODY = "pier,boats,fees\n", "North,12,4.5\nOld Dock,7,3.25\nFerry,30,6.5\nSouth,2,8.75\n"
PIERS = HEADER + BODY
NAMES = "pier|boats|fees"
CREW = "mate,joined\nAda,2031-01-05\nBo,2031-02-06\nCy,2031-03-07\n"


def found(text, **options):
    reading = read("report.csv", text, **options)
    assert reading.error is None
    return [("|".join(column.name for column in table.columns), table.rows) for table in reading.tables]


def remarks(text, **options):
    reading = read("report.csv", text, **options)
    gate_for(b"").screen(reading, ReadOptions(**options))
    return said(only_table(reading))


AROUND = {
    "total": PIERS + "Total,51,23\n",
    "total of one column": PIERS + "Total,51,\n",
    "total with an average": PIERS + "Total,51,5.75\n",
    "total with a count": PIERS + "Total,4,23.00\n",
    "total in money": PIERS + 'Total:,51,"$23.00"\n',
    "total without a label": PIERS + ",51,23\n",
    "total between lines": PIERS + ",---,---\nTotal,51,23\n,====,====\n",
    "total on top": HEADER + "Total,51,23\n" + BODY,
    "total with decimal commas": (PIERS + "Gesamt,51,23.00\n").replace(",", ";").replace(".", ","),
    "statistics": PIERS + "\nSum,51,23\nAverage,12.75,5.75\nMax,30,8.75\nMin,2,3.25\n",
    "average": PIERS + "Average,12.8,5.8\n",
    "mean, deviation and count": PIERS + "Mean,12.75,5.75\nSD,12.2,2.4\nMin,2,3.25\nN,4,4\n",
    "margin of means": PIERS + "All,12.75,5.75\n",
    "control records": "HDR,20310501,v2\n" + PIERS + "TRL,000004\n",
    "dated title": "Piers,2031-05-01,Page 1\n" + PIERS,
    "subtotals": PIERS.replace("Ferry", "Town Total,19,7.75\nFerry") + "Bay Total,32,15.25\nGrand Total,51,23\n",
    "sections": HEADER
    + "Town,,\n"
    + BODY.replace("Ferry", "Subtotal,19,7.75\n,,\nBay,,\nFerry")
    + "Subtotal,32,15.25\n",
    "count": PIERS + "4 rows selected.\n",
    "count with a label": PIERS + "Total records: 4\n",
    "count in a cell": PIERS + "Row count,4,\n",
    "trailer": PIERS + "TRAILER,4\n",
    "sqlcmd": PIERS + "\n(4 rows affected)\n\nCompletion time: 2031-05-01T10:00:00\n",
    "note with commas": PIERS + "Source: harbour office, spring, 2031\n",
    "note in two cells": PIERS + "\nExported by,the harbour office,\n",
    "date of export": PIERS + "\nGenerated:,2031-05-01,\n",
    "numbered footnotes": PIERS + "\nNotes\n1. Fees are in euros\n2. Ferries are counted once\n",
    "end mark": PIERS + "*** End of report ***,,\n",
    "pages": "Piers\n" + PIERS.replace("Ferry", "Page 1 of 2\n\nPiers\n" + HEADER + "Ferry") + "Page 2 of 2\n",
    "blank row": PIERS.replace("Ferry", "\n\nFerry"),
    "many settings": "".join(f"Option {n}:,{n},\n" for n in range(20)) + ",,\n" + PIERS,
    "settings of numbers": "Station,Quay,\nLatitude,52.1,\nLongitude,4.3,\nElevation,2,\n,,\n" + PIERS,
    "ini settings": "[Header]\nDevice,Gauge 7\nStart,2031-05-01\n\n[Data]\n" + PIERS,
    "settings side by side": "Report,Piers,Date,2031-05-01\nOffice,Bay,Page,1\n\n" + PIERS,
    "carried forward": PIERS.replace("Ferry", "Carried forward,19,7.75\nFerry"),
    "ruled with one space": "pier     boats fees\n-------- ----- ----\n"
    + "".join("{:<8} {:>5} {:>4}\n".format(*line.split(",")) for line in BODY.splitlines())
    + "\n4 rows selected.\n",
    "line above": "Piers\n==========\n" + PIERS,
    "psql": " pier | boats | fees\n------+-------+-----\n" + BODY.replace(",", " | ") + "(4 rows)\n\n",
    "mysql": "+--+----+--+\n| pier | boats | fees |\n+--+----+--+\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines())
    + "+--+----+--+\n4 rows in set (0.00 sec)\n",
    "aligned": "pier      boats  fees\n--------  -----  ----\n"
    + "".join("{:<10}{:>5}  {:>4}\n".format(*line.split(",")) for line in BODY.splitlines())
    + "\n(4 rows affected)\n",
}


@pytest.mark.parametrize("form", AROUND)
def test_what_stands_around_the_records_is_no_data(form):
    table = only_table(read("report.csv", AROUND[form]))
    assert (table.rows, types(table)) == (4, {"pier": "string", "boats": "integer", "fees": "decimal"})
    assert [column.maximum for column in table.columns] == ["South", "30", "8.75"]
    assert table.remarks


@pytest.mark.parametrize(
    "last",
    [
        "Total,9,2.5",
        "Total,52,24",
        "Total Marine,51,2",
        "Max,30,8.75",
        "West,,",
        "Pier 4: East,,",
        "\nWest,3,1",
        ",5,2",
    ],
)
def test_a_record_that_resembles_a_total_or_a_note_is_data(last):
    assert found(PIERS + last + "\n" + "East,1,1\n" * ("Marine" in last))[0][1] == 5 + ("Marine" in last)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("rank,firm,sales\n1,Shell,500\n2,BP,300\n3,Total,200\n", 3),
        ("firm,rank,sales\nShell,1,500\nBP,2,300\nTotal,3,200\n", 3),
        ("firm,sales\nShell,5\nTotal,5\nBP,3\n", 3),
        ("n,square\n1,1\n2,4\n3,5\n", 3),
        ("year,boats\n2021,4\n2022,5\nTotal,9\n", 2),
        ("year,boats\n2021,4\n2022,5\n2023,6\nKokku,15\n", 3),
        ("day,gear,hours\n2031-01-01,net,7:30\n2031-01-02,pot,8:45\n,Total,16:15\n", 2),
        ('pier,fees\nA,"1,200.50"\nB,(200.25)\nC,"3,000.00"\nTotal,"4,000.25"\n', 3),
        ("pier,share\nA,33.3%\nB,33.3%\nC,33.3%\nTotal,100.0%\n", 3),
        ("pier,fees\nA,1650\nB,1700\n\nC,2031\nD,2400\nE,2500\n", 5),
        ("pier,fees\nA,4\nB,5\nSubtotal,8\nC,6\nD,7\nSubtotal,13\n", 5),
        ("pier,am,pm,All\nA,4,6,5.5\nB,1,3,1.5\nC,8,2,4\nAll,3.9,4.2,4.1\n", 3),
        ("id,pier,boats\n1,A,40\n2,B,7\n3,C,12\n4,D,9\nZ,4\n", 4),
        ("state,boats\nME,40\nRI,7\nNY,12\nSD,3\n", 4),
        ("boats\n4\n5\n6\n(3 rows)\n", 3),
        ("pier,owner\nNorth,town\nSouth,port\n(2 rows)\n", 2),
        ("pier,owner\nNorth,\nEast,\nWest,\nSouth,town\nThe pier at the end of the long road,\n", 5),
        ("pier,boats,fees\nA,1,2\nB,3,4\n\nC,shut,shut\nD,5,6\nE,7,8\n", 5),
    ],
)
def test_sums_and_shapes_tell_the_records(text, rows):
    assert [count for _, count in found(text)] == [rows]


def test_a_total_that_does_not_agree_is_kept_and_doubted():
    table = only_table(read("report.csv", PIERS + "Total,99,70\n"))
    assert table.rows == 5
    assert [remark.ambiguous for remark in table.remarks if "sums do not agree" in remark.text] == [True]


@pytest.mark.parametrize(
    ("head", "names"),
    [
        (",in,in\n,boats,fees\npier,,\n", "pier|in boats|in fees"),
        ("way,in,in\nwhat,boats,fees\npier,,\n", "pier|in boats|in fees"),
        (",fees,fees\n,2030,2031\npier,,\n", "pier|fees 2030|fees 2031"),
        (",fees,fees\n,1,2\npier,,\n", "pier|fees 1|fees 2"),
        ("pier,fees,\n,2030,2031\n", "pier|fees 2030|fees 2031"),
        ("pier,boats,fees\n,sum,mean\n", "pier|boats sum|fees mean"),
        ("pier,boats,fees\n-,-,EUR\n", "pier|boats|fees EUR"),
        ("pier,boats,fees\n[-],[1],[EUR]\n", "pier [-]|boats [1]|fees [EUR]"),
        ("pier,in,\n,day,\n,boats,fees\n", "pier|in day boats|in day fees"),
        ("pier,boats,fees\n-,1,m2\n", "pier|boats 1|fees m2"),
        ("what,boats,fees\nway,in,in\npier,,\n", "pier|boats in|fees in"),
        (",in,in\nwhat,boats,fees\npier,,\n", "pier|in boats|in fees"),
        (",fees,\nmonth,5,8\npier,,\n", "pier|fees 5|fees 8"),
        ("way,in,in\n,boats,fees\npier,,\n", "pier|in boats|in fees"),
        ("boats,fees\n", "column_1|boats|fees"),
        ("Some,,\nnotes,,lie\nhere,and,\nthere,,too\n" + HEADER, NAMES),
    ],
)
def test_names_stand_over_their_own_values(head, names):
    assert found(head + BODY) == [(names, 4)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"id" "fees"\n"1" 301 4.5\n"2" 302 3.5\n"3" 303 1.5\n', "column_1|id|fees"),
        ('"x"\n"1"\t4.5\n"2"\t5.5\n"3"\t6\n', "column_1|x"),
        ("Report,Piers\nDate,2031-05-01\nOffice,Bay\npier,boats\nA,4\nB,5\nC,7\n", "pier|boats"),
        ("Report,Piers\nAuthor,ops\n\npier,owner\nA,town\nB,port\nC,navy\n", "pier|owner"),
        ("day,fees\n2031-01-01,4,late\n2031-01-02,5,paid\n2031-01-03,6,paid\n", "day|fees|column_3"),
        ("x,y,z\n1,2,3,\n4,5,6,\n9,7,8,\n", "x|y|z"),
        ("x,y,z\n1,2,3,\n400,5.5,6,\n900,7,8,\n", "x|y|z"),
        (",in,,out,\nmonth,5,8,5,8\npier,,,,\nA,1,2,3,4\nB,4,7,1,2\nC,9,3,5,5\n", "pier|in 5|in 8|out 5|out 8"),
        (
            "way,in,,out,,All\nmonth,5,8,5,8,\npier,,,,,\nA,1,2,3,4,2\nB,4,7,1,2,3\nC,9,3,5,5,6\nAll,4,4,3,4,4\n",
            "pier|in 5|in 8|out 5|out 8|All",
        ),
        ("id,pier\n1,North,4\n2,South,5\n3,West,6\n", "id|pier|column_3"),
        (",,in,in\n,,am,pm\nport,pier,,\nHull,A,1,2\nHull,B,3,4\nCork,A,5,6\n", "port|pier|in am|in pm"),
    ],
)
def test_row_names_indexes_and_settings_leave_the_right_names(text, names):
    assert found(text) == [(names, 3)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (PIERS + "\n" + CREW, [(NAMES, 4), ("mate|joined", 3)]),
        (CREW + "\nPiers\n" + PIERS + "Total,51,23\n", [("mate|joined", 3), (NAMES, 4)]),
        (PIERS + "Total,51,23\n" + CREW, [(NAMES, 4), ("mate|joined", 3)]),
        (PIERS + "\nboat,crew,tons\n" + BODY, [(NAMES, 4), ("boat|crew|tons", 4)]),
        (PIERS + "\nport,2030,2031\n" + BODY, [(NAMES, 4), ("port|2030|2031", 4)]),
        (PIERS + "\ncode,gear\nN,net\nP,pot\n", [(NAMES, 4), ("code|gear", 2)]),
        (
            "Gear\ncode,gear\nN,net\nP,pot\n\nCrew\nmate,watch\nAda,dawn\nBo,dusk\n",
            [("code|gear", 2), ("mate|watch", 2)],
        ),
        ("Spring\n" + PIERS + "\nAutumn\n" + PIERS, [(NAMES, 4), (NAMES, 4)]),
        (
            "".join(f"{a},,{b}\n" for a, b in zip(PIERS.splitlines(), [*CREW.splitlines(), ","], strict=True)),
            [(NAMES, 4), ("mate|joined", 3)],
        ),
        ("pier,am,,pm,fees\nA,9,,2,3\nB,4,,5,6\nC,7,,8,9\n", [("pier|am|column_3|pm|fees", 3)]),
    ],
)
def test_each_table_of_a_file_is_found(text, wanted):
    assert found(text) == wanted


@pytest.mark.parametrize("last", ["All,11,6.1\n", "N,4,4\nMean,12.75,5.75\nSD,12.2,2.4\n"])
def test_a_summary_that_cannot_be_proved_is_kept_and_doubted(last):
    assert found(PIERS + last) == [(NAMES, 4 + last.count("\n"))]
    assert "may sum up the others" in remarks(PIERS + last)


@pytest.mark.parametrize("rows", [4, 20_000])
def test_stamps_under_a_table_of_texts_are_set_aside_and_doubted(rows):
    text = "pier,owner\n" + "".join(f"pier {at},town\n" for at in range(rows))
    text += "Printed by,ops\nPrinted on,2031-05-01\nExtracted from,ledger\n"
    assert found(text) == [("pier|owner", rows)]
    assert "could be records" in remarks(text)


@pytest.mark.parametrize("settings", ["Gauge,G7\nGain,2.5\nPoints,12\n", "Tides\nGauge,G7,\nGain,2.5,\n"])
@pytest.mark.parametrize(("names", "row"), [("t,level", "{0},{0}.5"), ("pier,level,wind", "P{0},{0}.5,7")])
def test_any_settings_may_stand_directly_above_a_long_table(settings, names, row):
    text = settings + names + "".join("\n" + row.format(at) for at in range(12))
    assert found(text) == [(names.replace(",", "|"), 12)]
    assert "Set `skip_rows`" in remarks(text)


@pytest.mark.parametrize("end", ["\n", "Total,65\n"])
def test_a_small_table_above_a_long_one_is_no_list_of_settings(end):
    text = f"pier,boats\nA,40\nB,25\n{end}t,level\n" + "".join(f"{at},{at}.5\n" for at in range(12))
    assert found(text) == [("pier|boats", 2), ("t|level", 12)]


def test_the_heading_of_a_first_section_names_no_column():
    text = ",in,,out,\npier,am,pm,am,pm\nTown,,,,\nA,1,2,3,4\nB,4,7,1,2\n\nBay,,,,\nC,9,3,5,5\nD,2,2,6,1\n"
    assert found(text)[0][0] == "pier|in am|in pm|out am|out pm"


def test_a_last_row_of_one_word_is_kept_and_doubted():
    assert "only one cell, and counts as data" in remarks(PIERS + "Draft,,\n")


def test_a_header_with_no_gap_above_it_is_doubted():
    assert "looks like another header" in remarks(PIERS + CREW)


def test_tables_past_the_limit_are_read_as_one_and_doubted(monkeypatch):
    monkeypatch.setattr(tables, "MOST_TABLES", 2)
    reading = read("report.csv", "\n".join([PIERS, CREW, PIERS]))
    assert [table.rows for table in reading.tables] == [4, 8]
    assert "too many tables" in said(reading.tables[1])


def test_footer_rows_overrules_detection():
    assert found(PIERS + "Total,51,23\n", footer_rows=0) == [(NAMES, 5)]
    assert found(PIERS + "Total,99,70\n\nChecked,1,2\n\n", footer_rows=2) == [(NAMES, 4)]
    assert found(PIERS + "\n" + CREW, footer_rows=0) == [(NAMES, 8)]


def test_remarks_quote_what_was_set_aside_but_no_secret():
    text = "Harbour survey\nPassword:,tr0ub4dor\n\n" + PIERS + "Ferry Total,51,23\n\nSource: ask ada@example.org\n"
    shown = remarks(text)
    assert "“Harbour survey”" in shown and "“Total”" in shown and "“Source: ask" in shown
    assert not any(hidden in shown for hidden in ("tr0ub4dor", "ada@", "Ferry", "51", "23"))
    assert "“" not in remarks(text, values=False)


RECORDS = {
    "a boy named Max": "name,age\nAnn,3\nBob,4\nCy,2\nMax,9\n",
    "a summary": "stat,a,b\ncount,10,10\nmean,2.5,3.5\nstd,1.1,1.2\nmin,1,1\n25%,2,2\n50%,3,3\n75%,4,4\nmax,10,10\n",
    "metrics": "metric,value\nmin,1\nmax,9\nmean,5\ncount,3\n",
    "a grade": "id,quality,rooms\n1,Good,2\n2,Poor,4\n3,Average,3\n4,Good,5\n5,Average,4\n",
    "a rating": "rating,votes\nGood,10\nPoor,20\nAverage,15\nGreat,3\n",
    "a status": "status,owner,due\nOpen,ann,2031-01-01\nShut,bo,2031-01-02\nCreated,,\nOpen,cy,2031-01-03\n",
    "a dictionary": "field,meaning\nid,the key\nRun date,when it ran\nname,who ran it\nage,how old\n",
    "a row of nulls": ",boats,fees\nA,1,2\nB,,\nC,3,4\nD,5,6\n",
    "packs": "pack\n1 item\n2 items\n5 items\n10 items\n",
}


@pytest.mark.parametrize("text", RECORDS.values(), ids=RECORDS)
def test_a_value_that_reads_like_a_label_drops_no_record(text):
    assert [rows for _, rows in found(text)] == [text.count("\n") - 1]


@pytest.mark.parametrize("group", ["", "N"])
def test_a_subtotal_needs_no_word(group):
    text = f"bay,pier,fees\nN,a,120\nN,b,235\n{group},,355\nS,a,77\nS,,40\nS,b,310\n,,427\n"
    assert found(text) == [("bay|pier|fees", 5)]
    assert "could be records" in remarks(text)


@pytest.mark.parametrize(("excess", "rows"), [(0, 20_000), (5_000_000, 20_001)])
def test_a_total_on_top_of_a_long_table_waits_for_the_sums(excess, rows):
    body = "".join(f"pier {at},{at}\n" for at in range(20_000))
    assert found(f"pier,boats\nTotal,{sum(range(20_000)) + excess}\n{body}") == [("pier|boats", rows)]


def test_what_the_rows_cannot_settle_is_said():
    assert "below a blank row" in remarks("mate,port\nAda,Rome\nBo,Oslo\n\nflag,colour\nPapa,blue\nBravo,red\n")
    below = "year,sex,n\n2030,F,31\n2030,M,40\n2030,Total,71\n2031,F,35\n2031,M,42\n2031,Total,77\n"
    assert "could be records" in remarks(below)
    above = "year,sex,n\n2030,Total,71\n2030,F,31\n2030,M,40\n2031,Total,77\n2031,F,35\n2031,M,42\n"
    assert 'their category in "sex"' in remarks(above)


@pytest.mark.parametrize(
    "text",
    [
        " id | pier\n----+------\n  1 | a\n  2 | b\n(2 rows)\n",
        "+----+------+\n| id | pier |\n+----+------+\n|  1 | a    |\n|  2 | b    |\n+----+------+\n"
        "2 rows in set (0.00 sec)\n",
    ],
)
def test_a_clients_output_is_a_table_under_any_name(text):
    table = only_table(read("out.txt", text))
    assert ([column.name for column in table.columns], table.rows) == (["id", "pier"], 2)


def test_remarks_name_no_person():
    text = f"Fees by Pier for John Smith\nContact,Zuvi Qarn\n\n{PIERS}\nPrinted by jdoe\nApproved: T. Oblek\n"
    shown = remarks(text)
    assert "Fees by Pier for" in shown and "Printed by" in shown
    assert not any(name in shown for name in ("John", "Smith", "Qarn", "jdoe", "Oblek"))
    assert "John Smith" in remarks(text, personal_values=True)


COASTS = ["North,1204,31.5", "East,877,12.25", "South,2310,40", "West,95,7.5", "Isles,460,3"]


@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_total_under_a_name_is_pointed_out(place):
    text = "coast,boats,fees\n" + "\n".join([*COASTS[:place], "Scotland,4946,18.9", *COASTS[place:]])
    assert found(text) == [("coast|boats|fees", 6)]
    assert 'The largest number in "boats" is the sum of the others' in remarks(text)
    assert "sum of the others" not in remarks(text, footer_rows=0)


def test_two_columns_prove_a_named_total_of_few_rows():
    assert "sum of the others" in remarks("sex,boats,fees\nPersons,71,9.5\nWomen,31,4\nMen,40,5.5\n")


@pytest.mark.parametrize(
    "numbers",
    [(100, 200, 300, 600), (0, 0, 0, 0, 0, 500, 500), (1, 2, 3, 5, 13, 24), [2**power for power in range(20)]],
)
def test_a_sum_by_chance_is_not_pointed_out(numbers):
    assert "sum of" not in remarks("pier,size\n" + "".join(f"pier {at},{each}\n" for at, each in enumerate(numbers)))
