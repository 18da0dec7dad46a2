"""The numbers that steer the search. None can change an answer, only how soon it is proved."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Tuning:
    """Work is in table entries, of about a nanosecond each; sizes of tables are in entries."""

    # What things cost.
    variable_work: float = 20_000
    """Planning and calling NumPy, for each variable of a tree or step of a beam."""
    quick_work: float = 1e8
    """Most queries are proved by here. Only the others repay the dearer moves."""
    far: float = 2.5
    """Nats between bound and score that no beam closes: one 4 times as wide gains about 0.5."""

    # Widening the beam.
    spare_rows: int = 8
    """Rows beyond K cost a first pass next to nothing, and often save a second."""
    first_pass_work: float = 3e8
    """The first pass is narrowed to this, so that some answer comes soon."""
    width_growth: float = 4
    least_second_width: int = 256
    """Up to about here a pass through mini-buckets costs little but its calls."""
    step_candidates: int = 4096
    """A step costs about the same for any number of extended rows up to this."""
    most_choices: int = 64
    """Joint states that one step may choose among."""
    grouping_work: float = 50_000
    """From this, rows that read the same entries are computed once."""
    merging_width: float = 16
    """Rows beyond 2K from which a first pass merges those of equal context."""

    # Tightening the bounds.
    first_limit: float | None = None
    """The largest table of the first bounds. By default it follows from the next two."""
    mini_bucket_limit: float = 2**15
    postponing_limit: float = 2**15
    limit_growth: tuple[float, float] = 8, 3
    """For mini-buckets, and for postponed maxima, whose larger tables also slow the beam."""
    exact_share: float = 1
    """Of what looser bounds may cost, how much exact ones may."""
    hopeful: float = 8
    """An exact tree is planned further if it is within this factor of being affordable."""
    widest_tree: float = 2e9
    """From this work, the junction tree is too slow to walk, and mini-buckets stand in."""
    small_clique: int = 512
    """Cliques are merged up to this size: a NumPy call costs more than their entries."""
    most_children: int = 4
    """Of a walked clique, since the walk multiplies all the siblings of each child."""
    simplifying_work: float = 8000
    """What arc consistency costs for each table."""
    sweeping_work: tuple[float, float] = 2e8, 1e9
    """Until this is spent, larger mini-buckets gain more than sweeps: if sums are split, or not."""
    most_sweeps: int = 30
    """Over mini-buckets, between two passes of the beam."""
    resumming_work: float = 15_000
    """For each variable: up to this, the search's own tree gives P(evidence)."""

    # Improving the list.
    sampling_tables: int = 3000
    """From this many, a network too wide for any tree gets sampled before it is planned."""
    improving_work: float = 2e8
    """What the search gets for itself before any work goes to better explanations."""
    improving_shares: tuple[float, float, float] = 0.1, 0.4, 3
    """For each unit that the search spends while a proof is near, is far, and is out of reach."""
    hopeless_share: float = 0.2
    """Of the time limit. A proof that is still far after this is taken to be out of reach."""

    # Noisy findings.
    tangent_work: float = 15
    """Of a first pass, for each cause, finding and level. There is about a level for a finding."""
    branch_work: float = 1000
    """Of a pass, for each link from a cause to a finding and each row of its width."""
    tree_walks: float = 24
    """A beam goes over its junction tree about as often as this."""
    planning_share: float = 0.25
    """Of the tangents' work, what may go to learning whether a tree would cost less."""
    tuned_children: int = 4
    """For each branch of a level, how many children are tuned to choose the next level from."""
    climbed_ranks: int = 64
    """Up to this many ranks, the neighbours of one good set give a K-th score to beat."""
    aims: tuple[float, ...] = 1, 2, 3, 4, 6, 8, 12, 16
    """In nats below what is proved: how far the passes for a longer list look, in turn."""
    anchor_steps: tuple[int, int] = 24, 4
    """Gradient steps on the anchors of the root, and of a branch that starts from its parent's."""
    tree_shares: tuple[float, float] = 3, 0.05
    """For each unit that the tangents spend in general, and on two layers of explained causes."""

    def for_blocks(self) -> Tuning:
        """A block's problem comes simplified, and its many rows repay tighter bounds."""
        return replace(
            self,
            simplifying_work=math.inf,
            postponing_limit=8 * self.postponing_limit,
            exact_share=4 * self.exact_share,
        )
