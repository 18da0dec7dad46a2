"""Single queries beside the peers, each a first call in a new process. The answers must agree.

python -m benchmarks.queries [--suite FOLDER] [--seed N] [--only REGEX] [--release FOLDER] [PART...]
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks import peers, workloads
from benchmarks.fresh_process import SECONDS, Answer, call, ours
from benchmarks.workloads import Workload


def shortfall(answer: Answer | None, best_known: Sequence[float]) -> float:
    """How far below the best known values the answer's worst rank is."""
    if not answer or len(answer.log_scores) < len(best_known):
        return np.inf
    return float(np.max(np.subtract(best_known, answer.log_scores[: len(best_known)]), initial=0))


def check(work: Workload, scores: Sequence[float], theirs: Sequence[float]) -> None:
    if len(scores) != len(theirs) or abs(np.subtract(scores, theirs)).max() > 1e-5:
        raise SystemExit(f"{work.name}: the answers differ\n{scores}\n{theirs}")


def table(title: str, works: Sequence[Workload], *rivals, checkout=None, **options) -> None:
    """Ours with `options` beside the fastest of `rivals` that proves its answer in time."""
    names = "".join(f"{checkout.name if checkout else rival.__name__:>10}" for rival in rivals)
    print(f"\n{title}\n{'':20}{'seconds':>9}{'proved':>7}{'short by':>9}{names}{'ratio':>8}")
    proved, matched, ratios = 0, 0, []
    for work in works:
        workloads.load(work.path)  # Fills the cache.
        answer = call(ours, work, **options) or Answer(SECONDS, [], False)
        short = shortfall(answer, work.best_known)
        proved, matched = proved + answer.is_proved, matched + (short < 1e-6)
        line = f"{work.name:20}{answer.seconds:9.4f}{'yes' if answer.is_proved else 'no':>7}"
        line += f"{short:9.3f}" if work.best_known else f"{'':9}"
        times = []
        for rival in rivals:
            if checkout:
                call(workloads.warm_cache, work.path, checkout=checkout)
            theirs = call(rival, work, checkout=checkout)
            is_in_time = theirs and theirs.is_proved and theirs.seconds <= SECONDS
            line += f"{theirs.seconds:10.4f}" if is_in_time else f"{'-':>10}"
            if is_in_time:
                times.append(theirs.seconds)
            if is_in_time and answer.is_proved:
                is_posterior = rival in (peers.pyagrum, peers.pgmpy)
                shift = answer.log_evidence if is_posterior else 0
                check(work, np.subtract(answer.log_scores, shift), theirs.log_scores)
            if checkout and theirs and (worse := shortfall(answer, theirs.log_scores)) > 1e-6:
                line += f" (worse by {worse:.3f})"
        if times:
            ratios.append(min(times) / answer.seconds)
            line += f"{ratios[-1]:8.2f}"
        print(line, flush=True)
    print(f"Proved at every rank: {proved} of {len(works)}.")
    if any(work.best_known for work in works):
        print(f"At or above the best known values at every rank: {matched} of {len(works)}.")
    if ratios:
        print(
            f"Their time over ours, on the {len(ratios)} that they prove: "
            f"{geometric_mean(ratios):.2f} (geometric mean), {min(ratios):.2f} at worst."
        )


def total(options: argparse.Namespace) -> None:
    for k in 50, 1000:
        works = [replace(w, k=k, best_known=[]) for w in workloads.chosen(options) if not w.explain]
        table(f"Total abduction, K = {k}", works, peers.toulbar2)
        table(f"The same without P(evidence), K = {k}", works, peers.toulbar2, joint_only=True)


def partial(options: argparse.Namespace) -> None:
    table("Partial abduction, K = 50", [w for w in workloads.chosen(options) if w.explain])


def twelve(options: argparse.Namespace) -> None:
    works = [work for work in workloads.chosen(options) if work.name.endswith("-12")]
    table("12 variables to explain, K = 50", works, peers.pyagrum, peers.pgmpy)


def field_total(options: argparse.Namespace) -> None:
    works = [w for w in workloads.chosen(options, workloads.of_field) if not w.explain]
    table("Competitions, total, one core", works, peers.toulbar2, joint_only=True, threads=1)


def field_partial(options: argparse.Namespace) -> None:
    works = [w for w in workloads.chosen(options, workloads.of_field) if w.explain]
    if options.seed:
        works = [workloads.redrawn(work, options.seed) for work in works if "pc" in work.name]
    table("Competitions, partial", works)


def wide(options: argparse.Namespace) -> None:
    table("Competitions, too wide for a tree", workloads.chosen(options, workloads.of_wide))


def release(options: argparse.Namespace) -> None:
    sources = {"bnlearn": workloads.of_suite, "Competitions": workloads.of_field}
    for (name, source), is_partial in product(sources.items(), [True, False]):
        works = [w for w in workloads.chosen(options, source) if bool(w.explain) == is_partial]
        title = f"{name}, {'partial' if is_partial else 'total'}, beside another checkout"
        if works:
            table(title, works, ours, checkout=options.release)


PARTS = {
    part.__name__: part
    for part in (total, partial, twelve, field_total, field_partial, wide, release)
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = workloads.parser(__doc__)
    parser.add_argument("--release", type=Path, help="a checkout for the part of that name")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    options = parser.parse_args(arguments)
    field = ["field_total", "field_partial", "wide"] if options.suite else []
    beside = ["release"] if options.release else []
    for name in options.parts or ["total", "partial", "twelve", *field, *beside]:
        PARTS[name](options)


if __name__ == "__main__":
    main()
