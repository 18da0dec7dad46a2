"""The genetic algorithms beside those of another checkout, at equal evaluations, over 30 seeds.

python -m benchmarks.genetic_release --release FOLDER [--seed N] [--only REGEX]

Quality is the logarithm of the mass that a run's 50 explanations hold: ours less theirs, with two
standard errors.
"""

from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import workloads
from benchmarks.fresh_process import call, genetic_runs

QUERIES = "^(insurance-total|hepar2-40|andes-100|pigs-100|munin2-total|mildew-12)"
METHODS, SEEDS, EVALUATIONS = ("ga", "arsga", "tree-ga"), 30, 5000


def runs(work: workloads.Workload, method: str, checkout: Path | None) -> np.ndarray:
    """The seconds and the log mass of each seed. A process takes ten of them."""
    parts = [range(start, start + 10) for start in range(0, SEEDS, 10)]
    call(workloads.warm_cache, work.path, checkout=checkout)
    found = [call(genetic_runs, work, method, p, EVALUATIONS, checkout=checkout) for p in parts]
    return np.concatenate(found).T


def main() -> None:
    parser = workloads.parser(__doc__, only=QUERIES)
    parser.add_argument("--release", type=Path, required=True)
    options = parser.parse_args()
    works = workloads.chosen(options)
    for method in METHODS:
        print(f"\n{method:18}{'seconds':>9}{'theirs':>9}{'ratio':>7}{'quality':>16}")
        ratios = []
        for work in works:
            (seconds, masses), (theirs, others) = (
                runs(work, method, checkout) for checkout in (None, options.release)
            )
            ratios.append(theirs.sum() / seconds.sum())
            margin = 2 * np.sqrt((masses.var(ddof=1) + others.var(ddof=1)) / SEEDS)
            print(
                f"{work.name:18}{seconds.mean():9.3f}{theirs.mean():9.3f}{ratios[-1]:7.2f}"
                f"{masses.mean() - others.mean():+9.2f} ± {margin:.2f}",
                flush=True,
            )
        print(f"{geometric_mean(ratios):.2f} times as fast (geometric mean).")


if __name__ == "__main__":
    main()
