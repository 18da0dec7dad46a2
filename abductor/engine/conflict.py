"""Why evidence is impossible: a smallest set of findings that cannot hold together."""

import math

from abductor.engine.evidence import ProbabilityOfEvidence
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget, Stopped
from abductor.model.errors import ImpossibleEvidenceError
from abductor.model.evidence import Evidence, Finding
from abductor.model.network import Network
from abductor.search.instance import Instance
from abductor.search.strategy import search

_CHEAP_SECONDS = 0.1


def impossible(
    network: Network, evidence: Evidence, budget: Budget, max_faults: int | None = None
) -> ImpossibleEvidenceError:
    """The error for evidence that has no explanation, or none with at most `max_faults` faults.

    Without any one of the findings that it names, the others are possible.
    """
    findings = list(evidence.values())
    if max_faults is not None and _may_be_possible(network, findings, budget):
        return ImpossibleEvidenceError(
            f"no explanation of the evidence has at most {max_faults} faults; raise --max-faults"
        )
    needed, run, note = 0, max(len(findings) // 2, 1), ""
    try:
        # The first `needed` findings must stay. Try the rest in runs that shrink when they fail.
        while needed < len(findings):
            rest = findings[:needed] + findings[needed + run :]
            if not _is_possible(network, rest, budget):
                findings = rest
            elif run > 1:
                run //= 2
            else:
                needed += 1
                run = max((len(findings) - needed) // 2, 1)
    except Stopped:
        note = " (a limit was reached before this set could be narrowed further)"
    texts = [finding.text for finding in findings]
    if not texts:
        cause = f"{network.name} gives every assignment probability zero"
    elif len(texts) == 1:
        cause = f"{texts[0]} has probability zero in {network.name}; correct it or leave it out"
    else:
        listed = f"{', '.join(texts[:-1])} and {texts[-1]}"
        cause = f"{listed} cannot hold together{note}; correct or leave out one of them"
    return ImpossibleEvidenceError(f"the evidence is impossible: {cause}")


def _may_be_possible(network: Network, findings: list[Finding], budget: Budget) -> bool:
    try:
        return _is_possible(network, findings, budget)
    except Stopped:
        return True


def _is_possible(network: Network, findings: list[Finding], budget: Budget) -> bool:
    weights = weights_of(network, [{finding.variable: finding for finding in findings}])
    logs = ProbabilityOfEvidence(network, weights).compute(budget, most_seconds=_CHEAP_SECONDS)
    if logs is not None:
        return bool(logs[0] > -math.inf)
    relevant = (prune(network, weights, ()).cards[: len(network.variables)] > 1).nonzero()[0]
    everything = prune(network, weights, tuple(relevant.tolist()))
    ranking = Ranking(1)
    return any(len(ranking.scores) for _ in search(Instance(everything, weights, ranking, budget)))
