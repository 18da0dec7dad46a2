"""Queries that leave the search nothing to choose, or too much, end to end."""

import itertools
import math

import numpy as np
import pytest

import abductor

CAUSES = [f"D{number}" for number in range(20)]


def noisy_or_node(name, parents, link, leak):
    return (
        f'<noisymax id="{name}"><state id="present"/><state id="absent"/>'
        f"<parents>{' '.join(parents)}</parents><strengths>{'0 1 ' * len(parents)}</strengths>"
        f"<parameters>{f'{link} {1 - link} 0 1 ' * len(parents)}{leak} {1 - leak}</parameters>"
        "</noisymax>"
    )


@pytest.fixture
def layers(tmp_path):
    """Any cause sets the alarm off for certain, and so does the node between causes and sign."""
    prior = '<state id="present"/><state id="absent"/><probabilities>0.01 0.99</probabilities>'
    nodes = [f'<cpt id="{name}">{prior}</cpt>' for name in CAUSES]
    nodes.append(noisy_or_node("Mid", CAUSES, 0.5, 0.25))
    nodes.append(noisy_or_node("Alarm", [*CAUSES, "Mid"], 1, 0))
    nodes.append(noisy_or_node("Sign", ["Mid"], 0.5, 0.125))
    path = tmp_path / "layers.xdsl"
    path.write_text(f'<smile version="1.0" id="n"><nodes>{"".join(nodes)}</nodes></smile>')
    return path


def test_a_finding_that_rules_out_every_cause(layers):
    result = abductor.kmpe(layers, {"Alarm": "absent", "Sign": "present"}, "D*")
    assert [each.assignment for each in result.explanations] == [dict.fromkeys(CAUSES, "absent")]
    assert math.exp(result.log_evidence) == pytest.approx(0.99**20 * 0.75 * 0.125)
    assert result.complete


def test_a_soft_finding_whose_parents_are_all_observed(layers):
    seen = dict.fromkeys(CAUSES, "absent") | {"D0": "present"}
    result = abductor.kmpe(layers, seen, likelihood={"Mid": [0.2, 0.9]}, explain_roots=True)
    absent = 0.5 * 0.75
    chance = 0.01 * 0.99**19 * (0.2 * (1 - absent) + 0.9 * absent)
    assert result.log_joints == pytest.approx([math.log(chance)])
    assert result.log_evidence == pytest.approx(math.log(chance))


def test_a_query_that_runs_out_of_time_has_true_scores(tmp_path):
    """No proof is in reach on so dense a network, so the search runs to its time limit."""
    size, pairs = 80, list(itertools.combinations(range(80), 2))
    tables = np.exp(np.random.default_rng(0).normal(size=(len(pairs), 2, 2)))
    lines = ["MARKOV", size, "2 " * size, len(pairs), *(f"2 {a} {b}" for a, b in pairs)]
    lines += [f"4 {' '.join(map(str, table.ravel()))}" for table in tables]
    (tmp_path / "dense.uai").write_text("\n".join(map(str, lines)))
    result = abductor.kmpe(tmp_path / "dense.uai", k=1, time_limit=1, threads=2, joint_only=True)
    (best,) = result.states
    entries = [table[best[a], best[b]] for table, (a, b) in zip(tables, pairs, strict=True)]
    assert result.log_joints[0] == pytest.approx(np.log(entries).sum())
