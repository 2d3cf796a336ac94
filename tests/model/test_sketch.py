import numpy as np
import pytest

from kg.model.errors import StoreError
from kg.model.sketch import KEY_SIZE, Sketch

HASHES = np.random.default_rng(1).integers(0, 2**64, 400_000, dtype=np.uint64)


def test_small_columns_are_compared_exactly():
    one, other = Sketch.from_hashes(HASHES[:40]), Sketch.from_hashes(np.tile(HASHES[30:50], 2))
    assert (one.distinct(), other.distinct(), one.merge(other).distinct()) == (40, 20, 50)
    assert (one.containment(other), other.containment(one), one.jaccard(other)) == (0.25, 0.5, 0.2)


def test_large_columns_are_estimated():
    one, other = Sketch.from_hashes(HASHES[:200_000]), Sketch.from_hashes(HASHES[100_000:])
    assert one.distinct() == pytest.approx(200_000, rel=0.1)
    assert one.containment(other) == pytest.approx(0.5, abs=0.06)
    assert one.jaccard(other) == pytest.approx(0.25, abs=0.05)
    assert one.merge(other, 1024).to_bytes() == Sketch.from_hashes(HASHES).to_bytes()


def test_a_key_tells_its_few_references_from_strangers():
    key = Sketch.from_hashes(HASHES[50:], KEY_SIZE)
    assert Sketch.from_hashes(HASHES[50:100]).containment(key) == 1
    assert Sketch.from_hashes(HASHES[:50]).containment(key) == 0
    assert len(key.to_bytes()) < 2.2 * KEY_SIZE


@pytest.mark.parametrize("count", [0, 5, 1025, 400_000])
def test_bytes_round_trip(count):
    sketch = Sketch.from_hashes(HASHES[:count], KEY_SIZE)
    again = Sketch.from_bytes(sketch.to_bytes())
    assert again.ceiling == sketch.ceiling
    assert np.array_equal(again.hashes, sketch.hashes)


def test_an_empty_column_overlaps_nothing():
    empty, some = Sketch.from_bytes(b""), Sketch.from_hashes(HASHES[:5])
    assert (empty.containment(some), some.containment(empty), empty.jaccard(empty)) == (0, 0, 0)


@pytest.mark.parametrize(("data", "cause"), [(b"\x09\0\0\0\0\0", "version 9"), (b"\x01\x01\0\0\0\0x", "damaged")])
def test_foreign_bytes_are_refused(data, cause):
    with pytest.raises(StoreError, match=cause):
        Sketch.from_bytes(data)
