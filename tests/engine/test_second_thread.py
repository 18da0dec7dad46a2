"""The thread that breeds explanations beside a search."""

import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import abductor
from abductor.engine.second_thread import SecondThread
from abductor.engine.settings import Settings
from abductor.inference.costs import Tuning
from abductor.inference.ranking import Ranking
from abductor.search.instance import Instance
from tests.core.tables import dense_field
from tests.genetic.test_methods import pruned
from tests.search.regimes import solved


def test_it_improves_the_list_with_exact_scores():
    network, evidence = abductor.load("hepar2"), {"jaundice": "present"}
    best = abductor.kmpe(network, evidence, k=3)
    ranking, budget = Ranking(3), Settings(time_limit=60).budget()
    with closing(SecondThread(Instance(*pruned(network, evidence), ranking, budget))) as second:
        while ranking.floor < best.log_joints[-1] - 1e-9:
            budget.check()
            time.sleep(0.01)
            second.offer()
    assert ranking.scores == pytest.approx(best.log_joints)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_hopeless_search_starts_it_and_an_interruption_ends_it(monkeypatch, threads):
    started, start = [], SecondThread.__init__
    monkeypatch.setattr(SecondThread, "__init__", lambda *each: started.append(start(*each)))
    monkeypatch.setattr("abductor.engine.methods._SECOND_THREAD_MEMORY", 0)
    network, before = dense_field(50), threading.active_count()
    asked = dict.fromkeys(["evidence", "likelihood", "explain"])
    tuning = replace(Tuning(), hopeless_share=0)
    options = {"k": 3, "threads": threads, "time_limit": 600, "joint_only": True, "tuning": tuning}
    result = solved(network, asked, patience=300, **options)
    assert (result.stopped_by, len(started)) == ("interrupt", threads - 1)
    assert threading.active_count() == before
    scores = [
        sum(np.log(f.table[tuple(row[list(f.scope)])]) for f in network.factors)
        for row in result.states
    ]
    assert result.log_joints == pytest.approx(scores)
