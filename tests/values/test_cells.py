import pyarrow as pa
import pytest

from kg.values.cells import FEW, Cells, parsed
from kg.values.hashing import hash_bytes, hash_strings


@pytest.mark.parametrize("count", [3, FEW + 1])
@pytest.mark.parametrize(("last", "fits"), [("7", True), ("", False), ("7\n8", False), ("7\n", False), ("é", False)])
def test_few_cells_and_many_match_alike(count, last, fits):
    assert Cells(pa.array([*map(str, range(count)), last])).all_match(r"(?P<whole>\d+)") == fits


@pytest.mark.parametrize("odd", ["", "12", "2024-02-29", "a\nb", "é", "\0", "x" * 128, "x" * 129])
def test_listed_cells_hash_as_their_array_does(odd):
    pieces = [["a", odd, "eight or more"], [odd]]
    array = pa.array([cell for piece in pieces for cell in piece])
    for hashed in (hash_bytes, hash_strings):
        assert hashed(*map(Cells, pieces)).tolist() == hashed(array).tolist()


@pytest.mark.parametrize("cell", ["a", "a b", " a", "a ", "\ta", "a\n", "a\nb", "a\x1f", "\xa0a", "", " "])
def test_any_padding_is_trimmed(cell):
    for cells in ([cell, "z"], ["z", cell]):
        assert Cells(cells).trimmed().to_pylist() == [each.strip() for each in cells]


@pytest.mark.parametrize(("text", "kind"), [(str(2**63), pa.int64()), ("1900-02-29", pa.date32())])
def test_a_value_that_its_type_cannot_hold_is_not_parsed(text, kind):
    for texts in (Cells([text]), pa.array([text])):
        with pytest.raises((ValueError, OverflowError)):
            parsed(texts, kind)
