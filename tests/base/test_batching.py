from itertools import count

from reviewapp.base.batching import batched


def test_only_the_last_batch_is_short_and_none_is_empty():
    assert list(batched(range(5), 2)) == [[0, 1], [2, 3], [4]]
    assert list(batched(range(4), 2)) == [[0, 1], [2, 3]]
    assert list(batched([], 2)) == []


def test_values_are_read_one_batch_at_a_time():
    endless = count()
    assert next(batched(endless, 3)) == [0, 1, 2]
    assert next(endless) == 3
