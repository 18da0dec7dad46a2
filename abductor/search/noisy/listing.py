"""Between sets of causes and the ranking: the constraints, exact scores, and what is left out."""

import math
from functools import cached_property

import numpy as np

from abductor.inference import costs
from abductor.inference.evaluator import Evaluator
from abductor.inference.ranking import as_bytes
from abductor.model.arrays import Bools, Floats, Ints
from abductor.model.result import TIE
from abductor.search.instance import Instance
from abductor.search.noisy.branching import Branches
from abductor.search.noisy.causes import Causes
from abductor.search.noisy.tangents import Room

_SHORT = 200  # A list of up to this many ranks takes each offer at once.


class Listing:
    """Offers the ranking what can enter it, and keeps the highest bound of all else."""

    def __init__(self, instance: Instance, causes: Causes) -> None:
        self._instance, self._ranking, self._causes = instance, instance.ranking, causes
        self._held: list[tuple[Ints, Floats]] = []
        self.work = 0.0
        self.start_pass(1)

    def start_pass(self, width: int, aim: float = -math.inf) -> None:
        """The pass gives up what cannot beat `aim`, even while the ranking has room."""
        causes, self._width, self._aim = self._causes, width, aim
        self.left_out = -math.inf
        """The highest bound of anything that this pass has given up."""
        self.steps = np.zeros((len(causes.gains), 0))
        """(causes, constraints): what each cause adds to each counter."""
        self.slack = np.zeros(0)
        """By how much each counter exceeds its least with no cause present."""
        if constraints := self._ranking.constraints:
            steps, own = constraints.steps.astype(float), ~causes.is_summed
            at_defaults = steps[np.arange(len(steps)), causes.defaults[: len(steps)]]
            at_defaults[causes.effect_columns] = steps[causes.effect_columns].max(axis=1)
            self.slack = at_defaults.sum(axis=0) - constraints.least
            self.steps = np.zeros((len(own), len(self.slack)))
            columns = causes.columns[own]
            self.steps[own] = steps[columns, causes.states[own]] - at_defaults[columns]

    def keep(self, bounds: Floats, most: int | None = None) -> Bools:
        """Which of these can beat the K-th score: the highest `most` at most. Gives up the rest."""
        is_kept = bounds > max(self._ranking.floor, self._aim) + TIE / 2
        if most is not None and np.count_nonzero(is_kept) > most:
            is_kept[np.argpartition(-bounds, most)[most:]] = False
        self.left_out = float(bounds.max(where=~is_kept, initial=self.left_out))
        return np.asarray(is_kept)

    def admitted(self, branches: Branches) -> tuple[Branches, Room | None]:
        """Less the causes and the branches with which a counter cannot reach its least."""
        if not self.slack.size:
            return branches, None
        owners, causes, steps = branches.owners, branches.open, self.steps
        is_open = np.zeros(branches.present.shape)
        is_open[owners, causes] = ~self._causes.is_summed[causes]
        slack = self.slack + branches.present @ steps
        reach = slack + is_open @ steps.clip(0)
        tight = (reach + steps.min(axis=0, initial=0) < 0).any(axis=0)
        reach_with_each = reach[:, tight][owners] + steps[:, tight][causes].clip(max=0)
        stays_open = (reach_with_each >= 0).all(axis=1)
        is_open[owners, causes] *= stays_open
        fewest = np.ceil(-slack / steps.max(axis=0, initial=1)).max(axis=1).clip(0)
        # Each cause that steps down uses up at least 1 of what the others can add to a counter.
        most = np.minimum((slack + is_open @ (steps + 1).clip(0)).min(axis=1), is_open.sum(axis=1))
        is_kept = (reach >= 0).all(axis=1) & (most >= fewest.clip(1))
        room = Room(fewest[is_kept].astype(np.intp), most[is_kept].astype(np.intp))
        return branches.only(is_kept, stays_open), room

    def offer(self, present: Bools, bounds: Floats) -> None:
        """Sets of causes, with their scores by the formula of `Causes`, or with any upper bounds
        if some causes are summed."""
        causes, problem = self._causes, self._instance.problem
        is_admitted = (self.slack + present @ self.steps >= 0).all(axis=1)
        is_kept = self.keep(np.where(is_admitted, bounds, -math.inf))
        if not is_kept.any():
            return
        rows, scores = causes.rows(present[is_kept]), bounds[is_kept]
        is_exact = causes.is_exact and not causes.is_summed.any()
        if causes.effects:
            for row, bound in zip(rows, scores, strict=True):
                self._offer_with_effects(row, bound, is_exact)
        elif is_exact:
            self._hold(rows[:, : len(problem.explain)], scores)
        else:
            rows = rows[:, : len(problem.explain)]
            rows = rows[list({key: at for at, key in enumerate(as_bytes(rows))}.values())]
            self._hold(rows, self._scores(rows))

    def flush(self) -> None:
        if held := self._held:
            self._held = []
            self._ranking.offer(*map(np.concatenate, zip(*held, strict=True)))

    def tighten(self, bound: float) -> None:
        """Given the highest `bound` of the branches that are left."""
        held = [float(scores.max(initial=-math.inf)) for _, scores in self._held]
        self._ranking.tighten(float(max(bound, self.left_out, *held)))

    def _offer_with_effects(self, row: Ints, bound: float, is_exact: bool) -> None:
        """Given their causes, the explained effects are independent of each other."""
        causes, ranking = self._causes, self._ranking
        assert causes.effects
        self._instance.budget.check()
        self.work += costs.LINK_WORK * causes.effects.row_work
        logs = causes.effects.log_weighted(row[None])[0]
        best, bound = logs.max(axis=1), bound + logs.max(axis=1).sum()
        if not self.keep(np.array([bound]))[0]:
            return
        row = row[: len(self._instance.problem.explain)]
        row[causes.effect_columns] = logs.argmax(axis=1)
        score = bound if is_exact else self._scores(row[None])[0]
        losses, rows = best[:, None] - logs, row[None]
        scores, most = np.array([score]), ranking.k + self._width * bool(ranking.constraints)
        second = np.sort(losses, axis=1)[:, :2].max(axis=1)
        for effect in np.argsort(second).tolist():
            least = scores.min() + TIE / 2 if len(scores) >= most else -math.inf
            if score - second[effect] <= max(least, ranking.floor):
                self.left_out = max(self.left_out, score - second[effect])
                break
            options = (scores[:, None] - losses[effect]).ravel()
            kept = np.flatnonzero(self.keep(options, most))
            rows, scores = rows[kept // losses.shape[1]], options[kept]
            rows[:, causes.effect_columns[effect]] = kept % losses.shape[1]
            self._instance.budget.check()
            self.work += costs.CALL_WORK + rows.size
        self._hold(rows, scores)

    def _hold(self, rows: Ints, scores: Floats) -> None:
        """An offer costs as much as the list is long, so a long list gets fewer and larger ones."""
        self._held.append((rows, scores))
        if 2 * sum([len(scores) for _, scores in self._held]) >= len(self._ranking.scores) - _SHORT:
            self.flush()

    def _scores(self, rows: Ints) -> Floats:
        self.work += self._evaluator.call_work + len(rows) * self._evaluator.row_work
        return self._evaluator.score(self._instance.problem.narrow(rows))

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._instance.problem, self._instance.budget)
