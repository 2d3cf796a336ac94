import csv
import io
import random

import pytest

from kg.ingest.wrappers.delimited.blocks import parse_block
from kg.ingest.wrappers.delimited.dialect import Dialect, detect_dialect, split_rows

CELLS = (
    lambda rng: str(rng.randrange(10_000)),
    lambda rng: f"{rng.randrange(500)},{rng.randrange(100):02}",
    lambda rng: f"2024-03-{rng.randrange(1, 29):02}",
    lambda rng: rng.choice(["oak", "ash", "", "silver birch"]),
    lambda rng: rng.choice(["tall, thin", "wet; cold", "a|b", 'the "old" one', "keeper's hut", "two\nlines", "plain"]),
)


def random_table(rng):
    makers = rng.choices(CELLS, k=rng.randint(2, 8))
    header = [f"field {at}" for at in range(len(makers))]
    return [header, *([make(rng) for make in makers] for _ in range(rng.randint(3, 40)))]


def test_whatever_a_csv_writer_writes_is_read_back():
    for seed in range(400):
        rng = random.Random(seed)
        rows, text = random_table(rng), io.StringIO()
        style = rng.choice(
            [
                {},
                {"quoting": csv.QUOTE_ALL},
                {"quoting": csv.QUOTE_ALL, "quotechar": "'"},
                {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
            ]
        )
        csv.writer(text, delimiter=rng.choice(",;|\t"), lineterminator="\n", **style).writerows(rows)
        dialect, _ = detect_dialect(text.getvalue())
        assert split_rows(text.getvalue(), dialect).rows == rows, seed
        columns = parse_block(text.getvalue(), dialect, len(rows[0]))
        assert [list(row) for row in zip(*(column.to_pylist() for column in columns), strict=True)] == rows, seed


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [
        ("1,5;2,5\n3,5;4,25\n", ";"),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", ","),
        ("name;town\nOak, Old;Leeds\nAsh, New;York\n", ";"),
        ("Stock, by weight\nitem;kg\nrope;1,5\ntar;2,5\n", ";"),
        ("price\n1,5\n2,25\n", "\n"),
        ("place\nLeeds, England\nPerth, Scotland\n", "\n"),
        ("tree name\nsilver birch\nred oak\n", "\n"),
    ],
)
def test_punctuation_inside_cells_is_not_the_delimiter(text, delimiter):
    assert detect_dialect(text)[0].delimiter == delimiter


def test_any_text_has_a_dialect_that_loses_no_letter():
    rng, pieces = random.Random(2), [*",;|\t \"'\\\n\n\r", "1", "1,5", "é", "é", '""']
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randrange(30)))
        rows = split_rows(text, detect_dialect(text)[0]).rows
        assert sum(cell.count("é") for row in rows for cell in row) == text.count("é"), repr(text)


def test_two_equally_good_delimiters_are_reported():
    _, remarks = detect_dialect("a;b|c\nd;e|f\n")
    assert any(remark.ambiguous and "`delimiter`" in remark.text for remark in remarks)


def test_arrow_is_not_trusted_with_an_unclosed_quote():
    assert parse_block('1,"open\n2,b\n3,"c"\n', Dialect(), 2) is None


@pytest.mark.parametrize("header", ["message\n", ""])
def test_messages_from_one_template_are_one_column(header):
    text = "".join(f"Pump {n} was stopped by hand\n" for n in range(60))
    assert detect_dialect(header + text)[0].delimiter == "\n"
    assert detect_dialect("kind id verb state how who\n" + text)[0].delimiter == " "
