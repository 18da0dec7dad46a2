"""Weighted mini-buckets (Liu and Ihler 2011): how the parts of a split bucket share its variable.

Each part eliminates the variable by a power sum. By Hölder's inequality their product bounds the
whole bucket from above, for any weights that add up to 1 (or are all 0, for a maximum) and any
shifts that cancel. Passes down and up the tree move both toward the tightest bound.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from abductor.inference.kernel import log_marginal, log_product, plus, soft_max
from abductor.inference.table import Table, spread
from abductor.inference.tree import Bucket, Tree
from abductor.model.arrays import Floats
from abductor.model.budget import Budget

_TEMPERATURE = 0.6  # In nats: the sums are tuned for all explanations about this close to the best.
_WEIGHT_STEP = 5


def log_clique(bucket: Bucket, inputs: Sequence[Table]) -> Table:
    scope = bucket.eliminated + bucket.separator
    return Table(scope, log_product([(table.scope, table.logs()) for table in inputs], scope))


@dataclass(frozen=True, slots=True, eq=False)
class Sharing:
    """For one collect pass, which fills in `shifts` and `weights`. All is by message number."""

    step: float = 1.0
    from_above: Mapping[int, Floats] = field(default_factory=dict)
    """What the rest of the tree makes of a separator: for a sum, the logs of its belief."""
    shifts: dict[int, Table] = field(default_factory=dict)
    weights: dict[int, float] = field(default_factory=dict)

    def send(
        self, parts: Sequence[Bucket], inputs: Sequence[Sequence[Table]]
    ) -> list[tuple[Table, Table]]:
        """The message and the clique of each part of one bucket, with their moments matched."""
        cliques = [self._clique(part, own) for part, own in zip(parts, inputs, strict=True)]
        shared = tuple(v for v in cliques[0].scope if all(v in clique.scope for clique in cliques))
        is_max = parts[0].is_max
        weights = [self.weights.get(part.message, 1 / len(parts)) for part in parts]
        moments, entropies = [], []
        for part, clique, weight in zip(parts, cliques, weights, strict=True):
            logs, above = clique.values, self.from_above.get(part.message)
            if is_max:
                logs = logs if above is None else logs + above
            elif above is None:
                logs = logs / weight
            else:
                conditional = _conditional(logs, soft_max(logs, (0,), weight), weight)
                logs = conditional + above
                entropies.append(-float(np.nansum(np.exp(logs) * conditional)))
            moments.append(log_marginal(Table(clique.scope, logs), shared, float(not is_max)))
        mean = sum(weight * moment for weight, moment in zip(weights, moments, strict=True))
        sent = []
        for part, clique, moment, weight, new_weight in zip(
            parts, cliques, moments, weights, self._moved(weights, entropies), strict=True
        ):
            step = self.step if is_max else self.step * weight
            shift = np.where(mean > -math.inf, step * (mean - moment), -math.inf)
            logs = plus(clique.values, spread(shared, shift, clique.scope))
            earlier = self.shifts.get(part.message)
            self.shifts[part.message] = Table(shared, shift + earlier.values if earlier else shift)
            self.weights[part.message] = new_weight
            message = Table(part.separator, soft_max(logs, (0,), 0 if is_max else new_weight))
            sent.append((message, Table(clique.scope, logs)))
        return sent

    def informed(
        self,
        tree: Tree,
        tables: Mapping[int, Table],
        cliques: Mapping[int, Table],
        step: float,
        budget: Budget,
    ) -> Sharing:
        """For the next pass, from a pass down the messages and maximised cliques of this one."""
        from_above: dict[int, Floats] = {}
        buckets = {bucket.message: bucket for bucket in tree.relaxed}
        for message, bucket in reversed(buckets.items()):
            if not (children := [buckets[number] for number in bucket.inputs if number in buckets]):
                continue
            budget.check(3 * bucket.size)
            if bucket.is_max:
                scope, logs = cliques[message][:2]
            else:
                scope, logs = self._clique(bucket, [tables[n] for n in bucket.inputs])[:2]
                logs = _conditional(logs, tables[message].logs(), self.weights.get(message, 1.0))
            belief = Table(scope, logs + from_above.get(message, 0.0))
            for child in children:
                logs = log_marginal(belief, child.separator, float(not bucket.is_max))
                if child.is_max:
                    sent = tables[child.message].values
                    logs = logs - np.where(sent > -math.inf, sent, 0.0)
                elif bucket.is_max:
                    logs = logs / _TEMPERATURE
                    logs = _conditional(logs, soft_max(logs.ravel(), (0,), 1), 1)
                from_above[child.message] = logs
        return Sharing(step, from_above, dict(self.shifts), dict(self.weights))

    def _clique(self, bucket: Bucket, inputs: Sequence[Table]) -> Table:
        shift = self.shifts.get(bucket.message)
        return log_clique(bucket, [*inputs, shift] if shift else inputs)

    def _moved(self, weights: list[float], entropies: list[float]) -> list[float]:
        """Weight goes to the parts in which the variable is most nearly settled by the others."""
        if len(entropies) < len(weights):
            return weights
        own = np.array(weights)
        own *= np.exp(-_WEIGHT_STEP * self.step * own * (entropies - own @ entropies))
        own = np.maximum(np.nan_to_num(own, nan=1, posinf=1), 1e-3)
        return list(own / own.sum())


def _conditional(clique: Floats, message: Floats, weight: float) -> Floats:
    """The logs of the eliminated variables' distribution, given the separator."""
    logs = clique - np.where(message > -math.inf, message, 0.0)
    return logs if weight == 1 else logs / weight
