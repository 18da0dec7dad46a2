"""What to observe next, for people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from abductor.cli.render.page import Row
from abductor.cli.render.verdict import counted, percent
from abductor.cli.render.view import View
from abductor.cli.render.wording import state_label, variable_label
from abductor.diagnosis.information import Observation, Outcome, open_bits
from abductor.formats.text import listed

_MOST_CANDIDATES = 8
_MOST_EXPLANATIONS = 5  # Besides those that an outcome favours.
_MOST_OUTCOMES = 6
_MOST_SUSPECTS = 12
_NEGLIGIBLE = 1e-6


def next_view(
    view: View, ranked: Sequence[Observation], summed: int, notes: Sequence[str]
) -> Iterator[str]:
    """Yield the page. `summed` counts the variables that were left out for being no suspects."""
    page, result = view.page, view.result
    view = replace(view, is_of_suspects=bool(summed))
    telling = [one for one in ranked if one.bits > 0]
    shown = ranked if view.show_all else telling[:_MOST_CANDIDATES]
    leading = range(len(result.states))[: None if view.show_all else _MOST_EXPLANATIONS]
    favoured = {o.favours for one in shown for o in _outcomes(one, view.show_all)}
    rows = sorted({*leading, *(rank - 1 for rank in favoured if rank)})
    ranks = [(str(row + 1), "?" * (row >= result.proved)) for row in rows]
    states = result.states[rows]
    yield view.question()
    yield page.section("Explanations")
    yield from view.excerpt(view.wording(states), states, result.log_joints[rows], ranks)
    if summed:
        yield page.paragraph(_suspects(view, summed), "dim")
    if len(rows) < len(result.states):
        hidden = counted(len(result.states) - len(rows), "more explanation")
        yield page.paragraph(f"The figures below also count {hidden}.", "dim")
    yield page.section("What to observe next")
    if shown:
        yield from _observations(view, shown)
        note = (
            f"Bits: how much it tells, where {_bits(open_bits(result))} would settle the list. "
            "Favours: the listed explanation that would lead, and its probability then."
        )
        if any(one.cost is not None for one in shown):
            note += " The order is by bits for the cost."
        if len(shown) < len(ranked):
            note += f" --all shows {counted(len(ranked) - len(shown), 'more candidate')}."
        yield page.paragraph(note, "dim")
    elif notes and len(result.states) > 1:
        yield page.paragraph("No candidate that was ranked would tell these explanations apart.")
    elif (result.mass or 0) < _NEGLIGIBLE:
        yield page.paragraph(
            "These explanations are so improbable that no candidate says much about them. "
            "Explain fewer variables."
        )
    else:
        yield page.paragraph("No candidate would tell these explanations apart.")
    yield from view.posteriors()
    yield from view.standing(*notes, shows_list=len(rows) == len(result.states))


def _suspects(view: View, summed: int) -> str:
    network, suspects = view.result.network, view.result.query.explain
    names = [variable_label(network, variable) for variable in suspects]
    return (
        "The suspects, whose faults the findings support: "
        f"{listed(names, len(names) if view.show_all else _MOST_SUSPECTS)}. "
        f"The list leaves open the state of {counted(summed, 'other variable')}."
    )


def _bits(bits: float) -> str:
    return f"{bits:.1e}" if 0 < bits < 0.0005 else f"{bits:.3f}"


def _outcomes(one: Observation, show_all: bool) -> Sequence[Outcome]:
    """Of many, the likeliest of those that leave a listed explanation standing come first."""
    if show_all or len(one.outcomes) <= _MOST_OUTCOMES:
        return one.outcomes
    return sorted(one.outcomes, key=lambda o: (not o.favours, -o.probability))[: _MOST_OUTCOMES - 1]


def _observations(view: View, shown: Sequence[Observation]) -> Iterator[str]:
    page, network = view.page, view.result.network
    has_costs = any(one.cost is not None for one in shown)
    rows: list[Row] = []
    for one in shown:
        variable = network.variable_names.index(one.variable)
        name, states = variable_label(network, variable), network.variables[variable].states
        head = [page.word(name, "bold"), page.figure(_bits(one.bits))]
        head += [page.figure("" if one.cost is None else f"{one.cost:,g}")] * has_costs
        outcomes = _outcomes(one, view.show_all)
        for outcome in outcomes:
            state = page.word(state_label(network, variable, states.index(outcome.state)))
            leader = f"rank {outcome.favours} at {percent(outcome.share)}"
            style = "" if outcome.favours == 1 else "yellow"
            favours = page.word(leader if outcome.favours else "none listed", style)
            rows.append(([*head, state, page.figure(percent(outcome.probability))], [favours]))
            head = [page.figure("")] * len(head)
        if others := [o.probability for o in one.outcomes if o not in outcomes]:
            rest = page.word(f"{len(others):,} more", "dim"), page.figure(percent(sum(others)))
            rows.append(([*head, *rest], []))
    costs = [">Cost"] * has_costs
    return page.table(["Observe", ">Bits", *costs, "Outcome", ">Chance", "Favours"], rows)
