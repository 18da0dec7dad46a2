"""A compiled solver beside that of another checkout, one case at a time, in a new process each.

python -m benchmarks.solver [--release FOLDER] [--seed N]
"""

from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import workloads
from benchmarks.fresh_process import call, seconds_a_case

NETWORKS = "alarm", "insurance", "hailfinder", "hepar2", "win95pts"
CASES, FINDINGS, K = 400, 8, 3


def main() -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--release", type=Path, help="the other checkout")
    options = parser.parse_args()
    for blanks in 0, 0.4:
        print(
            f"\n{blanks:.0%} of the findings blank\n"
            f"{'':22}{'ours':>10}{'theirs':>10}{'ratio':>8}{'distinct':>10}"
        )
        ratios = []
        for name in NETWORKS:
            path, rng = workloads.pgmpy_network(name), np.random.default_rng(options.seed)
            network = workloads.load(path)
            call(workloads.warm_cache, path, checkout=options.release)
            variables = network.variables
            order = sorted(
                rng.permutation(len(variables)), key=lambda v: len(network.factors_of[v]) > 1
            )
            cases = [
                {
                    variables[v].name: variables[v].states[states[v]]
                    for v in order[:FINDINGS]
                    if rng.random() >= blanks
                }
                for states in (workloads.sample_case(network, rng) for _ in range(CASES))
            ]
            distinct = len({tuple(case.items()) for case in cases}) / CASES
            for count in 3, 10, None:
                explain = count and [
                    variables[v].name for v in rng.permutation(order[FINDINGS:])[:count]
                ]
                ours, scores = call(seconds_a_case, path, explain, K, cases)
                theirs, others = call(
                    seconds_a_case, path, explain, K, cases, checkout=options.release
                )
                np.testing.assert_allclose(scores, others, atol=1e-8)
                ratios.append(theirs / ours)
                label = f"{name}-{count or 'total'}"
                print(
                    f"{label:22}{1e3 * ours:7.2f} ms{1e3 * theirs:7.2f} ms"
                    f"{ratios[-1]:8.1f}{distinct:10.0%}"
                )
        print(f"{geometric_mean(ratios):.1f} times as fast (geometric mean).")


if __name__ == "__main__":
    main()
