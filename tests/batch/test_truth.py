"""The truth's rank and probability in each row, and the summary, against enumeration."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import abductor
from abductor.batch.truth import Accuracy
from tests.batch.helpers import invoke, objects, table, write_cases
from tests.support import joint, marginal, random_network, random_noisy_network


def labelled_cases(network, rng, observed, truth, count):
    variables = [network.variables[v] for v in (*observed, *truth)]
    return [{v.name: str(rng.choice([*v.states, ""])) for v in variables} for _ in range(count)]


def probability_of_truth(network, case, truth):
    """None for a row with no truth, or with impossible evidence."""
    given = {name: state for name, state in case.items() if state}
    seen = {name: state for name, state in given.items() if name not in truth}
    total = joint(network, seen).sum()
    return joint(network, given).sum() / total if total and given != seen else None


@pytest.mark.parametrize("seed", range(16))
def test_the_probability_of_the_truth_is_exact_whether_or_not_it_is_listed(seed, tmp_path):
    rng = np.random.default_rng(seed)
    if seed % 4 == 3:
        network = random_noisy_network(rng, causes=5, effects=3)
    else:
        network = random_network(rng, markov=seed % 4 == 2)
    cases = labelled_cases(network, rng, [5, 6, 7], [0, 1], 20)
    truth = [variable.name for variable in network.variables[:2]]
    options = [
        {"explain": truth, "k": 2},
        {"explain": [*truth, network.variables[2].name], "k": 1},
        {"k": 1},
        {"explain": truth, "k": 1, "method": "ga", "generations": 2},
    ][seed // 4] | {"truth": truth}
    expected = [probability_of_truth(network, case, truth) for case in cases]
    path = write_cases(tmp_path / "cases.csv", cases)
    abductor.run_batch(network, path, tmp_path / "out.jsonl", id="ticket", jobs=1, **options)
    found = [row["truth_probability"] for row in objects(tmp_path / "out.jsonl")]
    assert found == [None if p is None else pytest.approx(p, rel=1e-9, abs=0) for p in expected]
    frame = abductor.kmpe_frame(network, pd.DataFrame(cases), **options)
    firsts = frame["truth_probability"][~frame.index.duplicated()]
    assert firsts.tolist() == pytest.approx(np.array(expected, float), nan_ok=True)


def test_without_the_probability_of_the_evidence_that_of_the_truth_is_blank(tmp_path):
    path = write_cases(tmp_path / "cases.csv", [{"xray": "yes", "lung": s} for s in ("yes", "no")])
    options = {"id": "ticket", "truth": "lung", "joint_only": True}
    abductor.run_batch("asia", path, tmp_path / "out.csv", "lung", 1, **options)
    rows = table(tmp_path / "out.csv")
    assert [(row["truth_rank"], row["truth_probability"]) for row in rows] == [("", ""), ("1", "")]


def test_a_rare_fault_that_is_never_found_does_not_look_like_success(tmp_path):
    cases = [{"dysp": "no", "tub": "no"}] * 19 + [{"dysp": "yes", "tub": "yes"}]
    path = write_cases(tmp_path / "cases.csv", cases)
    options = "--id", "ticket", "-x", "tub", "--truth", "tub", "-k", 1
    told = invoke("batch", "asia", path, *options, "-o", tmp_path / "out.csv")
    assert [" ".join(line.split()) for line in told.splitlines()[2:]] == [
        "truth at rank 1 95.0% (19 of 20)",
        "baseline: always the commonest truth 95.0% (19 of 20)",
        "truth within K 95.0% (19 of 20)",
        "tub right at rank 1 95.0% (19 of 20)",
        "recall of tub=yes 0.0% (0 of 1)",
        "recall of tub=no 100.0% (19 of 19)",
    ]


def test_accuracy_agrees_with_enumeration_after_a_resume_and_a_merge(asia, tmp_path):
    rng, names, k = np.random.default_rng(1), ["lung", "bronc"], 2
    cases = [
        {name: rng.choice(["yes", "no", ""]) for name in ["xray", "dysp", "smoke"]}
        | {name: rng.choice(["yes", "no", ""], p=[0.2, 0.7, 0.1]) for name in names}
        for _ in range(60)
    ]
    states, axes = ["yes", "no"], [asia.variable_names.index(name) for name in names]
    ranks, true, found = [], Counter(), Counter()
    for case in cases:
        seen = {name: state for name, state in case.items() if state and name not in names}
        scores = marginal(joint(asia, seen), axes)
        order = np.transpose(np.unravel_index(np.argsort(-scores, axis=None)[:k], scores.shape))
        answers = [{(n, states[s]) for n, s in zip(names, row, strict=True)} for row in order]
        truth = {(name, case[name]) for name in names if case[name]}
        hits = [rank for rank, answer in enumerate(answers, 1) if truth and truth <= answer]
        ranks.append(hits[0] if hits else None)
        true.update(truth)
        found.update(truth & answers[0])
    recall = {name: {s: (found[name, s], true[name, s]) for s in states} for name in names}
    truths = [{case[name] for name in names} - {""} for case in cases]
    expected = Accuracy(
        sum(map(bool, truths)),
        ranks.count(1),
        len(ranks) - ranks.count(None),
        {name: tuple(map(sum, zip(*recall[name].values(), strict=True))) for name in names},
        baseline=truths.count({"no"}),
        recall=recall,
    )
    path, out = write_cases(tmp_path / "cases.csv", cases), tmp_path / "out.jsonl"

    def run(output, **more):
        return abductor.run_batch(asia, path, output, names, k, id="ticket", truth=names, **more)

    assert run(out).accuracy == expected
    probabilities = [row["truth_probability"] for row in objects(out)]
    out.write_bytes(out.read_bytes()[:9000])
    assert run(out).accuracy == expected
    assert [row["truth_rank"] for row in objects(out)] == ranks
    assert [row["truth_probability"] for row in objects(out)] == probabilities
    shards = [tmp_path / f"{i}.csv" for i in range(2)]
    for i, shard in enumerate(shards):
        run(shard, shard=f"{i}/2")
    assert abductor.merge_shards(shards, tmp_path / "merged.csv").accuracy == expected
    frame = abductor.kmpe_frame(asia, pd.DataFrame(cases), names, k, truth=names)
    assert frame["truth_rank"][::k].tolist() == [rank or pd.NA for rank in ranks]
