"""The compiled operators and the record of scores, against plain Python."""

import numpy as np

from abductor.core.breeding import Record, mutated
from tests.core.tables import seeds


@seeds(10)
def test_a_record_is_a_dictionary(seed):
    rng, record, known = np.random.default_rng(seed), Record(10**6), {}
    pool = np.concatenate([rng.integers(-(2**63), 2**63, 500), np.arange(500) << 32])
    for _ in range(8):
        keys, room = rng.choice(pool, 300), int(rng.integers(400))
        wanted = [key for key in dict.fromkeys(keys.tolist()) if key not in known][:room]
        scores, slots, new = record.enter(keys, room)
        assert keys[new].tolist() == wanted
        scores[slots[new]] = values = rng.normal(size=len(new))
        known |= zip(wanted, values, strict=True)
        assert scores[slots].tolist() == [known.get(key, -np.inf) for key in keys.tolist()]
        assert len(record) == len(known)


def test_a_full_record_starts_afresh():
    record, keys = Record(5), np.arange(8)
    assert [len(record.enter(keys, 100)[2]) for _ in range(2)] == [8, 8]


@seeds(10)
def test_mutation_changes_just_so_many_genes(seed):
    rng = np.random.default_rng(seed)
    cards = rng.integers(2, 6, 7)
    parents = rng.integers(cards, size=(9, 7)).astype(np.int32)
    for count in 0, 5, 40, parents.size:
        draws = rng.random(2 * (count + len(parents)))
        children, forced = (mutated(parents, cards, count, flag, draws) for flag in (False, True))
        changes = (children != parents).sum(axis=1)
        assert changes.sum() == count
        assert (forced != parents).sum(axis=1).tolist() == changes.clip(1).tolist()
        assert ((forced >= 0) & (forced < cards)).all()
