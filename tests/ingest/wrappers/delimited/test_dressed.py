"""A clean table, dressed at random as reports are, must keep its profile."""

import csv
import io
import random

import pytest
from msgspec.structs import replace

from kg.ingest.wrappers.delimited import text as delimited
from kg.ingest.wrappers.delimited.tables import read_sheet
from kg.model.reading import ReadOptions
from tests.ingest.wrappers.files import read

PORTS = ["Hull", "Cork", "Brest", "Bergen", "Total Marine", "La Rochelle", "Vigo", "Den Helder", "Kiel"]
KEYS = {
    "port": lambda dice, n: f"{dice.choice(PORTS)}{dice.choice(['', ' East', ' Dock'])}",
    "berth": lambda dice, n: str(301 + n),
    "day": lambda dice, n: f"2031-{n // 28 % 12 + 1:02}-{n % 28 + 1:02}",
}
AMOUNTS = {
    "boats": lambda dice, n: str(dice.randrange(11, 900)),
    "fees": lambda dice, n: f"{dice.uniform(5, 800):.2f}",
    "crates": lambda dice, n: str(dice.randrange(-40, 1500)),
}
OTHERS = {"gear": lambda dice, n: dice.choice(["net", "line", "pot"]), "seen": KEYS["day"]}
TITLES = [["Harbour survey"], ["Landings, by port"], ["Table 4: spring 2031"], ["CONFIDENTIAL"]]
SETTINGS = [["Report", "Landings"], ["Date", "2031-05-01"], ["Office", "Harbours"], ["Pages", "3"], ["By:", "ops"]]
NOTES = [["Source: harbour office"], ["Page 1 of 1"], ["* Figures are provisional"], ["Generated on 2031-05-01"]]
LOOSE_NOTES = [["Figures may be revised at any time"], ["Prepared by:", "the harbour office"]]


def clean_table(dice, sizes=(3, 4, 6, 15, 50, 170)):
    names = [dice.choice(list(KEYS)), *dice.sample(list(AMOUNTS), dice.randint(1, 3))]
    for name in dice.sample(list(OTHERS), dice.randint(0, 2)):
        names.insert(dice.randint(1, len(names)), name)
    makers = KEYS | AMOUNTS | OTHERS
    return names, [[makers[name](dice, n) for name in names] for n in range(dice.choice(sizes))]


def total(label, names, rows):
    sums = (sum(float(row[at]) for row in rows) if name in AMOUNTS else None for at, name in enumerate(names))
    return [label, *("" if each is None else f"{each:.2f}".removesuffix(".00") for each in list(sums)[1:])]


def dressed_header(dice, names):
    """Return the rows of a header, and the names that they give."""
    style = dice.choice(["plain", "plain", "ruled", "units", "pandas", "merged"])
    if style == "ruled":
        return [names, ["-" * len(name) for name in names]], names
    if style == "units":
        units = ["kg" if name in AMOUNTS else dice.choice(["", "-"]) for name in names]
        return [names, units], [f"{name} kg" if name in AMOUNTS else name for name in names]
    rest = len(names) - 1
    if style == "pandas" and rest > 1:
        rows = [["", *["spring"] * rest], ["", *names[1:]], [names[0], *[""] * rest]]
    elif style == "merged" and rest > 1:
        rows = [[names[0], "spring", *[""] * (rest - 1)], ["", *names[1:]]]
    else:
        return [names], names
    return rows, [names[0], *(f"spring {name}" for name in names[1:])]


def dressed_body(dice, names, rows):
    body, size = [], dice.choice([len(rows), max(len(rows) // 3, 3)])
    label, gap = dice.choice(["Subtotal", "Total", "Group total", None]), dice.choice([[], [[]]])
    groups = [rows[start : start + size] for start in range(0, len(rows), size)]
    for group in groups:
        body += [*group, *([total(label, names, group)] if label and len(groups) > 1 else []), *gap]
    if dice.random() < 0.6:
        body.append(total(dice.choice(["Total", "TOTAL:", "Grand Total", "Summe", "All", ""]), names, rows))
    return body


def dressed(dice, names, rows, is_first=True):
    header, joined = dressed_header(dice, names)
    above = dice.sample(TITLES, dice.randint(0, 2))
    above += [[]] * dice.randint(0, bool(above))
    if is_first and dice.random() < 0.3:
        above += [*dice.sample(SETTINGS, dice.randint(2, 5)), []]
    below = dice.sample([*NOTES, [f"({len(rows)} rows)"]], dice.randint(0, 2))
    if dice.random() < 0.5:
        below = [[], *dice.sample([*below, dice.choice(LOOSE_NOTES)], len(below) + 1)]
    return [*above, *header, *dressed_body(dice, names, rows), *below], joined


def padded(rows):
    width = max(map(len, rows))
    return [[*row, *[""] * (width - len(row))] for row in rows]


def saved(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


def tables_of(dice, rows):
    form = dice.choice(["sheet", "padded", "plain"])
    if form == "sheet":
        margin = [""] * dice.randint(0, 1)
        return read_sheet("sheet", [margin + row for row in padded(rows)], ReadOptions())
    return read("report.csv", saved(padded(rows) if form == "padded" else rows, dice.choice(",;\t"))).tables


def profile(table, names=None):
    names = names or [column.name for column in table.columns]
    return table.rows, [replace(column, name=name) for column, name in zip(table.columns, names, strict=True)]


def case(seed, count, **sizes):
    """Return the profiles that were found, those of the clean tables, and the rows."""
    dice, rows, wanted, seen = random.Random(seed), [], [], []
    while len(wanted) < count:
        names, records = clean_table(dice, **sizes)
        if set(names) not in seen:
            seen.append(set(names))
            more, joined = dressed(dice, names, records, is_first=not rows)
            rows += [*[[]] * (dice.randint(1, 2) if rows else 0), *more]
            wanted.append(profile(read("clean.csv", saved([names, *records])).tables[0], joined))
    return list(map(profile, tables_of(dice, rows))), wanted, rows


@pytest.mark.parametrize(("count", "seeds"), [(1, 120), (2, 40), (3, 10)])
def test_dressed_tables_have_the_clean_profiles(count, seeds):
    for seed in range(seeds):
        found, wanted, rows = case(seed, count)
        assert found == wanted, f"seed {seed}:\n{saved(rows)}"


def test_dressed_tables_that_are_streamed_have_the_clean_counts_and_ranges(monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 3000)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 6000)
    monkeypatch.setattr("kg.ingest.wrappers.delimited.totals._WAITING_CELLS", 1500)
    for seed in range(12):
        found, wanted, _ = case(seed, 1 + seed % 2, sizes=[1500])
        assert figures(found) == figures(wanted), f"seed {seed}"


def figures(profiles):
    return [
        (rows, [(each.name, each.datatype, each.nulls, each.minimum, each.maximum) for each in columns])
        for rows, columns in profiles
    ]


ODD_CELLS = [
    "",
    "",
    "",
    " ",
    "a",
    "b",
    "a b c d",
    "1",
    "2",
    "3",
    "2030",
    "2031",
    "4.5",
    "1,",
    "Total",
    "Subtotal",
    "----",
    "-",
]
ODD_CELLS += ["kg", "Source: x", "(2 rows)", "Date", "2031-01-05", "# c", "9" * 400, "1:30", "²", "Mean"]


def jumble(seed):
    dice = random.Random(seed)
    width, is_ragged = dice.randint(1, 6), dice.random() < 0.5
    columns = [dice.sample(ODD_CELLS, dice.choice([2, 5, len(ODD_CELLS)])) for _ in range(width)]
    lengths = (dice.randint(0, width) if is_ragged else width for _ in range(dice.randint(1, 14)))
    return [[""] * length if dice.random() < 0.2 else list(map(dice.choice, columns[:length])) for length in lengths]


def test_any_jumble_of_cells_is_read_and_gains_no_rows():
    for seed in range(300):
        rows = jumble(seed)
        assert all(table.rows <= len(rows) for table in read_sheet("sheet", rows, ReadOptions())), f"seed {seed}"
