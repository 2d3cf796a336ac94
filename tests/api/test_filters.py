import random
from typing import get_args

import pytest

from kg.api.filters import Field, Filter, Search, parse_search
from kg.model.errors import BadInput


def test_filters_are_told_from_words():
    assert parse_search('dc:title -format:csv,tsv "area:x y" column:"a, \\"b\\"" size:>1KiB area:') == Search(
        'dc:title "area:x y" area:',
        (Filter("format", ("csv", "tsv"), negated=True), Filter("column", ('a, "b"',)), Filter("size", ("1KiB",), ">")),
    )


def test_a_period_covers_all_of_itself():
    def bounds(text):
        asked = parse_search(text).filters[0]
        return asked.bounds(asked.values[0])

    assert bounds("modified:2024-02") == (bounds("modified>=2024-02-01")[0], bounds("modified<2024-03-01")[1])
    assert bounds("modified>2023") == bounds("modified>=2024-01-01T01:00:00+01:00")
    assert bounds("size<=1.5kB") == (None, 1501)


@pytest.mark.parametrize("text", ["size>big", "area>3", "modified:2024-13", "kind:table", 'column:"a', "area:,"])
def test_a_malformed_filter_is_refused_with_a_remedy(text):
    with pytest.raises(BadInput) as refused:
        parse_search(text)
    assert refused.value.remedy


def test_any_text_is_parsed_or_refused_and_filters_survive_printing():
    chance, parsed = random.Random(6), 0
    pieces = [*':,"\\<>=- \n\0é٣', "2024", "9999", "-12", "T23:59+14:00", "1.5", "MB", "9" * 30, "deleted", "x", '""']
    for _ in range(5000):
        text = " ".join(
            chance.choice(("", "-")) + chance.choice(("", *get_args(Field))) + chance.choice(":::<>")
            + "".join(chance.choices(pieces, k=chance.randrange(5)))
            for _ in range(chance.randrange(1, 3))
        )  # fmt: skip
        try:
            search = parse_search(text)
        except BadInput:
            continue
        parsed += bool(search.filters)
        assert parse_search(str(Search("", search.filters))).filters == search.filters, text
    assert parsed > 500
