"""Giving out stretches of an array, against a map of its entries."""

import random

from abductor.core.space import Space
from tests.core.tables import seeds


@seeds(10)
def test_each_stretch_is_the_first_that_is_free(seed):
    choose, space, taken, is_used = random.Random(seed), Space(7), [], bytearray(4000)
    is_used[:7] = b"\1" * 7
    for _ in range(300):
        if taken and choose.random() < 0.45:
            start, size = taken.pop(choose.randrange(len(taken)))
            space.give(start, size)
            is_used[start : start + size] = bytes(size)
        else:
            size = choose.randint(1, 12)
            taken.append((start := space.take(size), size))
            assert start == is_used.index(bytes(size))
            is_used[start : start + size] = b"\1" * size
