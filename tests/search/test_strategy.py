"""The search against plain enumeration, tuned so that every move is made."""

import math
from dataclasses import replace

import numpy as np
import pytest

import abductor
from abductor.model.network import Factor, Network
from abductor.model.table import spread
from abductor.model.variable import Variable
from tests.search.regimes import REGIMES, SLOW, WALK, binary_network, draw, solved
from tests.support import assert_right, joint, random_network, random_query

every_regime = pytest.mark.parametrize(("tuning", "move"), REGIMES.values(), ids=list(REGIMES))


@every_regime
def test_the_search_proves_what_enumeration_finds(tuning, move):
    moves = set()
    for seed in range(150):
        network, asked, k, table = draw(seed)
        if table.any():
            result = solved(network, asked, moves, k=k, method="exact", tuning=tuning)
            assert_right(result, table, is_complete=True, k=k)
            assert result.log_evidence is not None
        else:
            with pytest.raises(abductor.ImpossibleEvidenceError):
                solved(network, asked, k=k, method="exact", tuning=tuning)
    assert move in moves


@pytest.mark.parametrize("regime", list(REGIMES)[1:])
def test_claims_hold_wherever_the_search_is_cut_short(regime):
    unproved = 0
    for seed in range(1000, 1030):
        network, asked, k, table = draw(seed)
        for patience in (1, 2, 3, 5, 8, 12, 20, 40) if table.any() else ():
            try:
                result = solved(network, asked, None, patience, k=k, tuning=REGIMES[regime][0])
            except abductor.LimitError:
                continue
            assert_right(result, table)
            unproved += result.stopped_by == "interrupt" and not result.complete
    assert unproved


def test_rows_in_several_threads_give_the_same_answers():
    moves = set()
    for seed in range(40):
        network, asked, k, table = draw(seed)
        if table.any():
            options = {"threads": 2, "memory_limit": 16_000, "tuning": replace(SLOW, first_limit=4)}
            assert_right(solved(network, asked, moves, k=k, method="exact", **options), table)
    assert "tighten" in moves


@pytest.mark.parametrize("memory", [1500, 4000, 20_000])
def test_claims_hold_in_very_little_memory(memory):
    answered = 0
    for seed in range(2000, 2080):
        network, asked, k, table = draw(seed)
        if not table.any():
            continue
        try:
            result = abductor.kmpe(network, **asked, k=k, method="exact", memory_limit=memory)
        except abductor.LimitError as error:
            assert "--memory-limit" in str(error)  # noqa: PT017
            continue
        assert_right(result, table, is_complete=result.stopped_by is None, k=k)
        answered += 1
    assert answered > 10


def side_by_side(networks):
    variables, factors = [], []
    for network in networks:
        offset = len(variables)
        factors += [Factor(tuple(v + offset for v in f.scope), f.table) for f in network.factors]
        variables += [Variable(f"v{offset + i}", v.states) for i, v in enumerate(network.variables)]
    return Network("parts", tuple(variables), tuple(factors), is_bayesian=True)


def test_rows_of_equal_context_are_merged_without_loss():
    """Hidden Markov chains whose past is cut off now and then, under loose bounds."""
    tuning = replace(WALK, limit_growth=(1, 1), exact_share=0)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        parents = [(v - 1 if v % 2 else v - 2, v) for v in range(1, 18)]
        links = [(scope, rng.dirichlet([1.5, 1.5], 2)) for scope in parents]
        links[7][1][1] = links[7][1][0]
        network, k = binary_network([((0,), [0.5, 0.5]), *links]), int(rng.choice([1, 2, 6]))
        explain = [f"v{v}" for v in range(1, 18, 2)]
        result = abductor.kmpe(network, explain=explain, k=k, tuning=tuning)
        assert_right(result, joint(network), is_complete=True, k=k)


def test_disconnected_parts_are_ranked_together():
    for seed in range(6000, 6120):
        rng = np.random.default_rng(seed)
        network = side_by_side([random_network(rng, 5, most_parents=4) for _ in range(3)])
        asked = random_query(rng, network) | {"explain": [f"v{v}" for v in range(15) if v % 5 > 1]}
        k = int(rng.choice([1, 4, 20]))
        table = joint(network, asked["evidence"], asked["likelihood"])
        if table.any():
            result = solved(network, asked, k=k, tuning=WALK)
            assert_right(result, table, is_complete=True, k=k)


@pytest.mark.parametrize("every", [1, 2, 50])
def test_a_long_chain_needs_no_recursion(every):
    step = np.array([[0.999, 0.001], [0.3, 0.7]])
    network = binary_network([((0,), [0.9, 0.1]), *[((v - 1, v), step) for v in range(1, 3001)]])
    result = abductor.kmpe(network, explain=[f"v{v}" for v in range(0, 3001, every)], k=2)
    stay = np.linalg.matrix_power(step, every)[0, 0]
    assert result.proved == 2
    assert result.log_joints[0] == pytest.approx(math.log(0.9) + 3000 // every * math.log(stay))


def test_hundreds_of_explained_children_of_one_summed_variable():
    sensor = [[0.9, 0.1], [0.4, 0.6]]
    network = binary_network([((0,), [0.5, 0.5]), *[((0, v), sensor) for v in range(1, 401)]])
    result = abductor.kmpe(network, explain=[f"v{v}" for v in range(1, 401)], k=3)
    assert result.proved == 3
    assert np.exp(result.log_joints) == pytest.approx(0.5 * 0.9**399 * np.array([0.9, 0.1, 0.1]))


def loosely_coupled(rng, card, power=1):
    """Four explained variables, each on three of four summed ones that are all tied together."""
    cards = [card] * 4 + [2] * 4
    scopes = [(0, 1, 2, 3), *[(*np.delete(range(4), v).tolist(), 4 + v) for v in range(4)]]
    factors = [Factor(s, rng.uniform(0.1, 1, [cards[v] for v in s]) ** power) for s in scopes]
    variables = [Variable(f"v{v}", tuple(map(str, range(c)))) for v, c in enumerate(cards)]
    return Network("coupled", tuple(variables), tuple(factors), is_bayesian=False)


@pytest.mark.parametrize(("card", "power"), [(9, 1), (3, 290)], ids=["large", "in logs"])
def test_rows_carry_messages_that_are_large_or_too_wide_for_floats(card, power):
    for seed in range(8):
        network = loosely_coupled(np.random.default_rng(seed), card, power)
        result = abductor.kmpe(network, explain="v[4-7]", k=5, tuning=replace(WALK, exact_share=0))
        logs = sum(spread(f.scope, np.log(f.table), tuple(range(8))) for f in network.factors)
        truth = np.logaddexp.reduce(logs.reshape(card**4, -1))
        assert result.complete
        assert result.log_joints == pytest.approx(np.sort(truth)[::-1][:5], abs=1e-9)
