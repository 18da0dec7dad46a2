"""Filtered searches against listing everything and filtering afterwards."""

import math
from dataclasses import replace

import numpy as np
import pytest

import abductor
from tests.search.regimes import REGIMES, WALK, draw, solved
from tests.support import joint, marginal, random_query


def filtered_draw(seed):
    """A query with a filter, and which states of each variable are normal."""
    network, asked, _, table = draw(seed, size=9)
    rng = np.random.default_rng([seed, 1])
    options = {
        "max_faults": [None, None, 1, 2, 4][rng.integers(5)],
        "minimal": bool(rng.random() < 0.55),
        "distance": int(rng.choice([1, 1, 2, 3])),
        "k": int(rng.choice([1, 3, 6, 40])),
    }
    options["minimal"] |= options["max_faults"] is None and options["distance"] == 1
    # Now and then a variable has two normal states, as GeNIe's marks allow.
    marked = [
        replace(v, faults=(int(rng.integers(len(v.states))),)) if len(v.states) > 1 else v
        for v in network.variables
    ]
    if seed % 3:
        marked = [replace(v, faults=tuple(range(1, len(v.states)))) for v in network.variables]
    return replace(network, variables=tuple(marked)), asked, options, table


def assert_filtered(result, table, max_faults, minimal, distance, k):
    """Follows the listed ranks, since any of several tied explanations may take a place."""
    variables = [result.network.variables[variable] for variable in result.query.explain]
    masses = np.array(marginal(table, result.query.explain))
    scores = {tuple(s): math.log(masses[tuple(s)]) for s in np.argwhere(masses).tolist()}
    faults = {s: {(i, x) for i, x in enumerate(s) if x in variables[i].faults} for s in scores}

    def is_hidden(states):
        rivals = (other for other in scores if scores[other] >= scores[states] - 1e-9)
        return minimal and any(set() < faults[other] < faults[states] for other in rivals)

    left = {s for s in scores if max_faults is None or len(faults[s]) <= max_faults}
    for rank, states in enumerate(map(tuple, result.states.tolist())):
        assert states in left
        assert result.log_joints[rank] == pytest.approx(scores[states], abs=1e-9)
        if rank < result.proved:
            assert not is_hidden(states)
            assert all(is_hidden(s) for s in left if scores[s] > scores[states] + 2e-9)
        left = {s for s in left if np.count_nonzero(np.subtract(s, states)) >= distance}
    if result.log_bound is not None:
        assert all(is_hidden(s) for s in left if scores[s] > result.log_bound + 2e-9)
    if result.complete and len(result.states) < k:
        assert all(map(is_hidden, left))
    if result.log_evidence is not None:
        assert result.log_evidence == pytest.approx(math.log(table.sum()), abs=1e-9)


@pytest.mark.parametrize(
    "regime", ["as shipped", "tree walk", "dives", "simplified", "swept mini-buckets"]
)
def test_filtered_ranks_are_proved_and_right(regime):
    answered = 0
    for seed in range(120):
        network, asked, options, table = filtered_draw(seed)
        try:
            result = solved(network, asked, **options, tuning=REGIMES[regime][0])
        except abductor.ImpossibleEvidenceError as error:
            assert ("--max-faults" in str(error)) == table.any()  # noqa: PT017
            continue
        assert result.complete
        assert_filtered(result, table, **options)
        answered += 1
    assert answered > 80


def test_a_filtered_rank_that_is_called_proved_is_right_when_cut_short():
    partly = 0
    for seed in range(200, 250):
        network, asked, options, table = filtered_draw(seed)
        for patience in 3, 6, 10, 16, 25, 40, 100:
            try:
                result = solved(network, asked, None, patience, **options, tuning=WALK)
            except abductor.LimitError, abductor.ImpossibleEvidenceError:
                continue
            assert_filtered(result, table, **options)
            partly += result.proved > 0 and not result.complete
    assert partly > 10


def test_a_mass_counts_only_what_the_filter_admits():
    result = abductor.kmpe("alarm", {"BP": "LOW"}, explain_roots=True, mass=0.45, distance=2)
    plain = abductor.kmpe(
        "alarm", {"BP": "LOW"}, explain_roots=True, k=len(result.states), distance=2
    )
    assert result.log_joints == pytest.approx(plain.log_joints)
    assert len(result.states) > 10
    assert result.complete


def test_the_genetic_algorithms_refuse_a_filter():
    with pytest.raises(abductor.InputError, match="--distance"):
        abductor.kmpe("asia", method="ga", distance=2)


def test_a_block_keeps_each_case_to_its_most_faults():
    answered = 0
    for seed in range(300, 340):
        network, asked, _, _ = filtered_draw(seed)
        rng, options = np.random.default_rng(seed), {"max_faults": seed % 3, "k": 4}
        cases = [random_query(rng, network)["evidence"] for _ in range(12)]
        for case, answer in zip(
            cases, abductor.kmpe_many(network, cases, asked["explain"], **options), strict=True
        ):
            if not isinstance(answer, abductor.ImpossibleEvidenceError):
                assert answer.complete
                assert_filtered(answer, joint(network, case), minimal=False, distance=1, **options)
                answered += 1
    assert answered > 150
