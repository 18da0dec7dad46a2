"""`abductor inspect`."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import click

from abductor.cli import options
from abductor.cli.terminal import emit
from abductor.engine.cost import NoisyCost, QueryCost, query_cost
from abductor.engine.memory import format_size
from abductor.model.intervals import read_number, read_range
from abductor.model.names import fold
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax
from abductor.model.variable import Variable

_BEYOND_ANY_MEMORY = 2**50
_ROLES = {"target": "target", "observation": "test", "noisy": "noisy"}


@click.command("inspect")
@click.option(
    "-f",
    "--filter",
    "filters",
    multiple=True,
    metavar="TEXT",
    help="List only the variables that hold this text in a name or caption, or match this glob.",
)
@options.evidence_options
@options.explain_options
@options.format_option("table", "json")
@options.source_options
def command(
    source: options.Source,
    filters: Sequence[str],
    observed: options.Observed,
    explained: options.Explained,
    output_format: str,
) -> None:
    """Variables, states, structure, and what a query would cost.

    \b
    Examples:
      abductor inspect hepar2 --filter 'hb*'
      abductor inspect engine --filter battery
      abductor inspect alarm -e BP=LOW --explain-roots
    """
    network = source.load()
    evidence = observed.read(network, source.encoding)
    chosen = explained.read(network, source.encoding)
    is_asked = bool(evidence) or not chosen.is_default
    cost = query_cost(network, chosen.given(network, evidence)) if is_asked else None
    listed = _matching(network, filters)
    if output_format == "json":
        emit([json.dumps(_fields(network, listed, cost)), "\n"])
    else:
        emit(_table(network, listed, cost))


def _matching(network: Network, filters: Sequence[str]) -> list[int]:
    found = set() if filters else set(range(len(network.variables)))
    titles = [fold(f"{v.name}\n{v.caption}") for v in network.variables if filters]
    for text in filters:
        holding = [v for v, title in enumerate(titles) if fold(text) in title]
        found.update(holding or network.variable_names.matching(text))
    return sorted(found)


def _ends(network: Network) -> tuple[list[int], list[int]]:
    """The roots and the leaves."""
    everything = range(len(network.variables) if network.is_bayesian else 0)
    roots = [variable for variable in everything if not network.parents(variable)]
    return roots, [variable for variable in everything if len(network.factors_of[variable]) == 1]


def _fields(network: Network, listed: list[int], cost: QueryCost | None) -> dict[str, object]:
    names = [variable.name for variable in network.variables]
    roots, leaves = _ends(network)
    shown = set(listed)
    return {
        "name": network.name,
        "bayesian": network.is_bayesian,
        "variable_count": len(names),
        "table_entries": sum(factor.size for factor in network.factors),
        "variables": [
            {
                "name": names[v],
                "states": network.variables[v].states,
                "parents": [names[parent] for parent in network.parents(v)],
            }
            | _marks(network, v)
            for v in listed
        ],
        "roots": [names[v] for v in roots if v in shown],
        "leaves": [names[v] for v in leaves if v in shown],
        "query": cost and _cost_fields(cost),
    }


def _cost_fields(cost: QueryCost) -> dict[str, object]:
    sizes = asdict(cost)
    noisy = {"noisy": counts} if (counts := sizes.pop("noisy")) else {}
    return {k: None if v in (None, math.inf) else int(v) for k, v in sizes.items()} | noisy


def _marks(network: Network, position: int) -> dict[str, object]:
    """What only some variables have."""
    variable = network.variables[position]
    default = variable.default_state
    marks = {
        "caption": variable.caption,
        "state_captions": variable.state_captions,
        "intervals": [
            [end if math.isfinite(end) else None for end in interval[:2]]
            for interval in variable.intervals
        ],
        "faults": [variable.states[state] for state in variable.faults],
        "target": variable.is_target,
        "observation": variable.is_observation,
        "default": None if default is None else variable.states[default],
        "noisy": network.is_bayesian and isinstance(network.factors[position], NoisyMax),
    }
    cost = {} if variable.cost is None else {"cost": variable.cost}
    return {key: value for key, value in marks.items() if value} | cost


def _states(variable: Variable) -> Iterator[str]:
    """Each with its caption, its measurements and its mark, where the file gives those."""
    for state, name in enumerate(variable.states):
        notes = [f'"{text}"' for text in variable.state_captions[state : state + 1] if text]
        for low, high, *_ in variable.intervals[state : state + 1]:
            if read_range(name) is None and read_number(name) != low:
                notes.append(f"{low:.10g}" if low == high else f"{low:.10g} to {high:.10g}")
        if state in variable.faults:
            notes.append("fault")
        if state == variable.default_state:
            notes.append("default")
        yield f"{name} ({', '.join(notes)})" if notes else name


def _table(network: Network, listed: list[int], cost: QueryCost | None) -> Iterator[str]:
    from abductor.cli.render.page import Page, Row

    page, variables = Page(), network.variables
    roots, leaves = map(set, _ends(network))
    rows: list[Row] = []
    for v in listed:
        variable, marks = variables[v], _marks(network, v)
        role = "/".join(name for name, ends in [("root", roots), ("leaf", leaves)] if v in ends)
        role = " ".join([role, *(word for mark, word in _ROLES.items() if mark in marks)]).strip()
        cells = [page.word(variable.name, "bold"), page.word(role, "cyan")]
        states = page.words(f"{variable.caption}:", "italic") if variable.caption else []
        states += page.listed(list(_states(variable)))
        if variable.cost is not None:
            states.append(page.word(f"(cost {variable.cost:g})", "cyan"))
        if parents := [variables[parent].name for parent in network.parents(v)]:
            states += [page.word("|", "dim"), *page.listed(parents, "dim")]
        rows.append((cells, states))
    yield from page.table(["Variable", "", "States" + " | parents" * network.is_bayesian], rows)
    entries = sum(factor.size for factor in network.factors)
    summary = f"{len(variables):,} variables, "
    if network.is_bayesian:
        arcs = sum(len(factor.scope) - 1 for factor in network.factors)
        summary += f"{arcs:,} arcs, {len(roots):,} roots, {len(leaves):,} leaves"
    else:
        summary += f"{len(network.factors):,} tables that are not a Bayesian network"
    summary += f"; {entries:,} table entries"
    if noisy := sum(isinstance(factor, NoisyMax) for factor in network.factors):
        summary += f" and parameters, with {noisy:,} noisy-OR or noisy-MAX node{'s' * (noisy > 1)}"
    words = page.words(f"{summary}.")
    yield "\n" + page.flow([page.word(network.name + ":", "bold"), *words])
    if cost and cost.noisy:
        for text in _noisy_advice(cost, cost.noisy):
            yield "\n" + page.paragraph(text)
    elif cost:
        sizes = {
            "of the whole network": cost.network_entries,
            "without the observed and the barren variables": cost.tree_entries,
            "after pruning by precomputation": cost.pruned_entries,
            "in the largest clique": cost.largest_clique,
        }
        yield "\n"
        rows = [
            ([page.word(_count(size))], page.words(text))
            for text, size in sizes.items()
            if size is not None
        ]
        yield from page.table([">Entries", "Junction tree"], rows)
        yield "\n" + page.paragraph(
            f"The query's tree needs {_memory(cost)}. With a lower --memory-limit the search uses "
            "looser bounds, and may prove less."
        )


def _noisy_advice(cost: QueryCost, noisy: NoisyCost) -> Iterator[str]:
    yield (
        "The search works on the noisy nodes' parameters, and needs no junction tree. Positive or "
        f"soft noisy findings: {noisy.findings:,}. Their causes: {noisy.explained_causes:,} "
        f"explained, {noisy.summed_causes:,} summed."
    )
    if noisy.explained_effects:
        yield (
            f"Unobserved effects that are explained too: {noisy.explained_effects:,}. Hundreds of "
            "them leave the answer unproved; name only the causes with -x."
        )
    yield (
        f"Exact P(evidence) takes a tree of {_count(cost.tree_entries)} entries, and "
        f"{_memory(cost)}. Where the limits do not allow that, probabilities are given as ranges."
    )


def _memory(cost: QueryCost) -> str:
    is_real = cost.memory < _BEYOND_ANY_MEMORY
    return f"{format_size(cost.memory)} of memory" if is_real else "more memory than a machine has"


def _count(size: float) -> str:
    return f"{size:,.0f}" if size < 1e12 else f"{size:.1e}" if size < math.inf else "too many"
