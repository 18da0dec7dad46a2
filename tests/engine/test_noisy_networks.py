"""A file with wide noisy nodes, through every way in, against enumeration of its definition."""

import json
import math

import numpy as np
import pytest
from click.testing import CliRunner

import abductor
from abductor.cli import main
from abductor.model.errors import ImpossibleEvidenceError

CAUSES, EFFECTS = 12, 5
RNG = np.random.default_rng(0)
PRIORS = RNG.uniform(0.01, 0.2, CAUSES)
LINKS = np.vstack([RNG.uniform(0.05, 0.9, (EFFECTS - 1, CAUSES)), np.ones(CAUSES)])
LEAKS = np.array([0, 0.01, 0.02, 0.001, 0.01])  # F0 has no leak, and F4 is certain given any cause.
SEEN = {"F0": "yes", "F1": "yes", "F2": "no"}


def log_joints(seen):
    """Of every set of causes, best first."""
    present = np.indices([2] * CAUSES).reshape(CAUSES, -1).T
    chances = np.where(present, PRIORS, 1 - PRIORS).prod(axis=1)
    for name, state in seen.items():
        absent = (1 - LEAKS[int(name[1])]) * (1 - present * LINKS[int(name[1])]).prod(axis=1)
        chances *= absent if state == "no" else 1 - absent
    return np.log(np.sort(chances[chances > 0]))[::-1]


@pytest.fixture
def path(tmp_path):
    """The causes list their harmless state first, so the strengths are permuted."""
    nodes = [
        f'<cpt id="D{d}"><state id="ok"/><state id="bad"/>'
        f"<probabilities>{1 - prior} {prior}</probabilities></cpt>"
        for d, prior in enumerate(PRIORS)
    ]
    for f, (links, leak) in enumerate(zip(LINKS, LEAKS, strict=True)):
        nodes.append(
            f'<noisymax id="F{f}"><state id="yes"/><state id="no"/>'
            f"<parents>{' '.join(f'D{d}' for d in range(CAUSES))} "
            f"{' '.join(f'Idle{d}' for d in range(30))}</parents>"
            f"<strengths>{'1 0 ' * (CAUSES + 30)}</strengths>"
            f"<parameters>{''.join(f'{p} {1 - p} 0 1 ' for p in links)}{'0 1 0 1 ' * 30}"
            f"{leak} {1 - leak}</parameters></noisymax>"
        )
    idle = '<state id="a"/><state id="b"/><probabilities>0.5 0.5</probabilities>'
    nodes[:0] = [f'<cpt id="Idle{d}">{idle}</cpt>' for d in range(30)]
    path = tmp_path / "wide.xdsl"
    path.write_text(f'<smile version="1.0" id="w"><nodes>{"".join(nodes)}</nodes></smile>')
    return str(path)


@pytest.mark.parametrize("method", ["auto", "ga", "arsga", "tree-ga"])
def test_every_method_gives_true_scores(path, method):
    limits = {} if method == "auto" else {"max_evaluations": 200}
    result = abductor.kmpe(path, SEEN, "D*", method=method, **limits)
    truth = log_joints(SEEN)
    assert abs(result.log_joints[:, None] - truth).min(axis=1).max() < 1e-9
    assert result.log_evidence == pytest.approx(np.logaddexp.reduce(truth))
    assert method != "auto" or result.log_joints == pytest.approx(truth[:10])


def test_a_total_explanation_names_no_helper(path):
    result = abductor.kmpe(path, SEEN | {f"Idle{d}": "a" for d in range(30)}, k=1)
    assert set(result.explanations[0].assignment) == {"F3", "F4", *(f"D{d}" for d in range(CAUSES))}
    assert result.complete


def test_workers_answer_a_batch(path, tmp_path):
    cases = [SEEN, {"F3": "yes"}, {"F1": "no", "F4": "yes"}]
    table, output = tmp_path / "cases.jsonl", tmp_path / "answers.jsonl"
    table.write_text("\n".join(map(json.dumps, cases)))
    abductor.run_batch(path, table, output, "D*", jobs=2)
    for case, line in zip(cases, output.read_text().splitlines(), strict=True):
        scores = [explanation["log_joint"] for explanation in json.loads(line)["explanations"]]
        assert scores == pytest.approx(log_joints(case)[:10])


def test_a_conflict_names_the_findings_at_fault(path):
    with pytest.raises(ImpossibleEvidenceError, match="F0=yes and F4=no cannot hold together"):
        abductor.kmpe(path, SEEN | {"F4": "no"}, "D*")


def test_next_gives_the_chance_of_an_unobserved_effect(path):
    shown = CliRunner().invoke(main, ["next", path, "-e", "F0=yes", "-x", "D*", "--format", "json"])
    (found,) = [o for o in json.loads(shown.stdout)["observations"] if o["variable"] == "F3"]
    both, one = (np.exp(log_joints({"F0": "yes"} | more)).sum() for more in ({"F3": "yes"}, {}))
    assert math.isclose(found["outcomes"][0]["probability"], both / one)


def test_inspect_counts_parameters(path):
    shown = json.loads(CliRunner().invoke(main, ["inspect", path, "--format", "json"]).stdout)
    assert shown["table_entries"] == 42 * 2 + EFFECTS * (42 * 4 + 2)


def test_inspect_costs_the_tree_that_the_query_uses(path):
    asked = ["inspect", path, "-e", "F0=yes,F1=yes,F2=no", "-x", "D*"]
    cost = json.loads(CliRunner().invoke(main, [*asked, "--format", "json"]).stdout)["query"]
    assert (cost["noisy"]["findings"], cost["noisy"]["explained_causes"]) == (2, CAUSES)
    assert cost["memory"] < 50_000
    assert "needs no junction tree" in " ".join(CliRunner().invoke(main, asked).stdout.split())
