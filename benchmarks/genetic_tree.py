"""How often tree-ga, alone, reaches the best known explanation in 5 s of processor time.

    python -m benchmarks.genetic_tree [--suite FOLDER] [--seed N] [--only REGEX] [large field]

A run ends as soon as it has that value. For queries drawn by seed, the best known is what `auto`
finds in 10 s.
"""

import time
from contextlib import suppress

import abductor
from abductor.engine.methods import METHODS
from abductor.genetic.options import GeneticOptions
from abductor.inference.problem import prune, weights_of
from abductor.inference.ranking import Ranking
from abductor.model.budget import Budget, Stopped
from abductor.model.evidence import evidence_from
from abductor.model.query import Query, explanation_set
from abductor.search.instance import Instance
from benchmarks import workloads
from benchmarks.workloads import Workload

SECONDS, FEWEST_VARIABLES, TOLERANCE = 5, 40, 1e-5
PARTS = {"large": (workloads.of_suite, 0.9), "field": (workloads.of_field, 0.8)}


def query_of(work: Workload) -> Query:
    network = workloads.load(work.path)
    evidence = evidence_from(network, work.evidence, None)
    return explanation_set(network, work.explain).given(network, evidence)


def shortfall(work: Workload) -> tuple[float, float]:
    """In nats, and the seconds taken."""
    network, query = workloads.load(work.path), query_of(work)
    known = work.best_known or abductor.kmpe(network, work.evidence, work.explain, 1).log_joints
    start, ranking = time.process_time(), Ranking(work.k)
    budget = Budget(
        4 * 2**30, seconds=SECONDS, is_interrupted=lambda: time.process_time() - start > SECONDS
    )
    weights = weights_of(network, [query.evidence])
    instance = Instance(prune(network, weights, query.explain), weights, ranking, budget)
    with suppress(Stopped):
        for _ in METHODS["tree-ga"].run(instance, GeneticOptions()):
            if ranking.best > known[0] - TOLERANCE:
                break
    return known[0] - ranking.best, time.process_time() - start


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    options = parser.parse_args()
    for part in options.parts:
        source, target = PARTS[part]
        works = workloads.chosen(options, source)
        works = [work for work in works if len(query_of(work).explain) >= FEWEST_VARIABLES]
        reached = 0
        print(f"\n{part:18}{'seconds':>9}{'short by':>10}")
        for work in works:
            short, seconds = shortfall(work)
            reached += short < TOLERANCE
            print(f"{work.name:18}{seconds:9.2f}{short:10.3f}", flush=True)
        print(f"Reached the best known on {reached} of {len(works)}. Target: {target:.0%}.")


if __name__ == "__main__":
    main()
