import pyarrow as pa
import pytest

from kg.values.cells import FEW, Cells


@pytest.mark.parametrize("count", [3, FEW + 1])
@pytest.mark.parametrize(("last", "fits"), [("7", True), ("", False), ("7\n8", False), ("7\n", False), ("é", False)])
def test_few_cells_and_many_match_alike(count, last, fits):
    assert Cells(pa.array([*map(str, range(count)), last])).all_match(r"(?P<whole>\d+)") == fits
