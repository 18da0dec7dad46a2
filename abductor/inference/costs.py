"""The cost model: what each stage costs, and the numbers that steer the search by it.

Work is counted rather than timed, so that runs repeat. A unit is about a nanosecond. None of these
numbers can change an answer, only how soon it is proved.
"""

from dataclasses import dataclass

# What each step costs.
READ_WORK = 0.3  # Reading one entry of a table in a contraction.
STORE_WORK = 4.0  # Touching an entry of fresh memory.
CLIQUE_WORK = 1.5  # For each entry of a tree's cliques: all that a collect pass does.
OPERATION_WORK = 600.0  # Planning one operation on tables, and laying out its loops.
CALL_WORK = 30_000.0  # The Python round one stage, such as a tree, a pass or a try at ordering.
ORDERING_WORK = 3.5  # One step of the greedy ordering.
SIMPLIFYING_WORK = 12.0, 600.0  # Arc consistency and what follows, for each entry and each table.
ARRAY_WORK = 10.0  # For each entry of an array that NumPy builds and selects from.
LINK_WORK = 15.0  # For each link from a cause to a noisy finding, in a bound or a score.
HAZARD_WORK = 30.0  # For each cause and noisy finding, in one step of a climb.
NOISY_STEP_WORK = 50_000.0  # The calls of one such step, or of one step on the anchors.
MARGINAL_PASSES = 4  # The way up and down a tree costs about as much as this many passes up.

# What is worth spending.
MOST_PLANNING = 4e8  # On the order of any one tree.
QUICK_PLANNING = 2e6  # On a first order, which only has to tell cheap from dear.
PLANNING_PATIENCE = 0.3  # Of the planning allowed, how much may bring no gain.
OUT_OF_REACH = 1e13  # More planning will not bring a tree of this much work within any memory.
CHEAP_SAMPLER_WORK, MOST_SAMPLER_WORK = 3e7, 2e9  # On the tree that a sampler looks ahead through.
BOUNDING_WORK = 1.2e8  # On bounds for P(evidence), which are a courtesy beside the answer.
MOST_BRANCHING_WORK = 4e9  # With noisy findings, where those bounds go on gaining.
UNTIMED_BOUNDING_WORK = 4e8  # The same without a time limit.
MOST_SUMMING_SECONDS = 120  # With no time limit, a P(evidence) that takes longer is left out.
BLOCK_WORK = 5e7  # On one block of cases.
BLOCK_PASSES = 5  # Of a block's beam. A case that they leave open is solved alone.

# How work is cut up.
CHECK_WORK = 2**18  # The entries that a compiled loop reads between two looks at the budget.
THREAD_WORK = 2**23  # An operation that reads this many entries repays starting threads.
REPORTED_WORK = 1e8  # Marginals come in runs of this much work, so that a stop loses little.
CACHED_ENTRIES = 2**21  # Cases share a tree up to this size. A larger one is slow to touch.

# Shares of the time limit.
ANSWER_SHARE = 0.85  # For the explanations, where posteriors or other figures need the rest.
SEARCH_SHARE = 0.95  # For auto's search. What is unproved by then is improved for the rest.
STAGES_SHARE = 0.4  # For proving a long list from the top. After that it is filled, proved or not.
FILLING_SHARE = 0.25  # Under a filter, the last part goes to ranks below one that is unproved.
BOUNDING_SHARE = 1 / 25  # The most that bounds for P(evidence) may take.


@dataclass(frozen=True, slots=True)
class Tuning:
    """Sizes of tables are in entries. Tests set these so that small networks take every path."""

    far: float = 2.5
    """Nats between bound and score that no beam closes: one 4 times as wide gains about 0.5."""

    # Widening the beam.
    spare_rows: int = 8
    """Rows beyond K cost a first pass next to nothing, and often save a second."""
    spare_cases: int = 2
    """The same for each case of a block, where a pass has no overhead to speak of."""
    first_pass_work: float = 3e8
    """The first pass is narrowed to this, so that some answer comes soon."""
    width_growth: float = 4
    diving_share: float = 0.25
    """What dives may spend for each unit that the bounds and the beam have spent."""
    most_diving: float = 1e7
    """On one set of bounds. Beyond this, the beam's merging of equal contexts wins."""

    # Tightening the bounds.
    first_limit: float | None = None
    """The largest table of the first bounds. By default it follows from the next two."""
    mini_bucket_limit: float = 2**11
    postponing_limit: float = 2**12
    postponing_share: float = 16
    """The first limit on a walked tree, in cliques of the mean size."""
    exact_work: tuple[float, float] = 20, 4000
    """For each entry of the tables and each variable: what an exact tree may always cost."""
    limit_growth: tuple[float, float] = 8, 4
    """For mini-buckets, and for postponed maxima, whose larger tables also slow the beam."""
    full_buckets: int = 64
    """Few mini-buckets come near the limit, however many variables there are."""
    exact_share: float = 1
    """An exact tree is used if it costs at most this many times what looser bounds may."""
    walking_work: float = 3000
    """For each variable, what planning a walk costs. An exact tree spares that."""
    hopeful: float = 16
    """An exact tree is planned further if it is within this factor of being affordable."""
    widest_tree: float = 2e9
    """From this many entries, the junction tree is too slow to walk, and mini-buckets stand in."""
    least_slack: float = 0.1
    """In nats: what a variable is worth postponing for, beside the slack seen at it."""
    walks: float = 10
    """A beam goes over the tree that it walks about as often as this."""
    sweeping_work: float = 3e6
    """Until this is spent, larger mini-buckets gain more than sweeps over them do."""
    most_sweeps: int = 30
    """Between two passes of the beam."""
    sweep_step: float = 0.7
    """How far a sweep moves each shift toward its aim, while the bound keeps falling."""

    # Improving the list.
    sampling_tables: int = 30_000
    """From this many, a network too wide for any tree gets sampled before it is planned."""
    improving_work: float = 1e8
    """What the beam gets for itself before any work goes to better explanations."""
    improving_shares: tuple[float, float, float] = 0, 0.4, 3
    """For each unit that the search spends while a proof is near, is far, and is out of reach."""

    # Noisy findings.
    quick_work: float = 1e8
    """Tangents that cost less than this are used without asking what a tree would cost."""
    tangent_work: float = 15
    """Of a first pass, for each cause, finding and level. There is about a level for a finding."""
    branch_work: float = 1000
    """Of a pass, for each link from a cause to a finding and each row of its width."""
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
