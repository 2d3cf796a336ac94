import numpy as np
import pytest

from kg.model.errors import StoreError
from kg.values.sketch import KEY_SIZE, SPACE, USUAL_SIZE, Sketch

HASHES = np.random.default_rng(1).integers(0, 2**64, 400_000, dtype=np.uint64)


def sketched(hashes, size=USUAL_SIZE):
    return Sketch.from_sorted(np.sort(hashes), SPACE * SPACE, size)


def test_small_columns_are_compared_exactly():
    one, other = sketched(HASHES[:40]), sketched(np.tile(HASHES[30:50], 2))
    assert (one.distinct(), other.distinct(), Sketch.union([one, other]).distinct()) == (40, 20, 50)
    assert (one.containment(other), other.containment(one)) == (0.25, 0.5)


def test_large_columns_are_estimated():
    one, other = sketched(HASHES[:200_000]), sketched(HASHES[100_000:])
    assert one.distinct() == pytest.approx(200_000, rel=0.1)
    assert one.containment(other) == pytest.approx(0.5, abs=0.06)
    assert Sketch.union([one, other]).trimmed(1024).to_bytes() == sketched(HASHES).to_bytes()


def test_a_key_tells_its_few_references_from_strangers():
    key = sketched(HASHES[50:], KEY_SIZE)
    assert sketched(HASHES[50:100]).containment(key) == 1
    assert sketched(HASHES[:50]).containment(key) == 0
    assert len(key.to_bytes()) < 2.2 * KEY_SIZE


@pytest.mark.parametrize("count", [0, 5, 1025, 400_000])
def test_bytes_round_trip(count):
    sketch = sketched(HASHES[:count], KEY_SIZE)
    again = Sketch.from_bytes(sketch.to_bytes())
    assert again.ceiling == sketch.ceiling
    assert np.array_equal(again.hashes, sketch.hashes)


def test_an_empty_column_overlaps_nothing():
    empty, some = Sketch.from_bytes(b""), sketched(HASHES[:5])
    assert (empty.containment(some), some.containment(empty)) == (0, 0)


@pytest.mark.parametrize(("data", "cause"), [(b"\x09\0\0\0\0\0", "version 9"), (b"\x01\x01\0\0\0\0x", "damaged")])
def test_foreign_bytes_are_refused(data, cause):
    with pytest.raises(StoreError, match=cause):
        Sketch.from_bytes(data)
