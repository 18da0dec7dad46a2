"""`abductor next`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import click

from abductor.cli import options
from abductor.cli.asking import FOR_PEOPLE, asking
from abductor.cli.genetic_options import GENETIC
from abductor.diagnosis.information import (
    Observation,
    Outcome,
    candidates_of,
    costs_of,
    open_bits,
    rank_candidates,
    with_probabilities,
)
from abductor.diagnosis.suspects import UNCHECKED, narrowed, suspects_of
from abductor.formats.answers.escapes import csv_line
from abductor.formats.answers.writer import AnswerWriter
from abductor.model.errors import InputError
from abductor.model.printable import printable

_SUSPECTS_SHARE = 0.4  # Of the time limit.
_SEARCH_SHARE = 0.5  # Of what is left. The candidates get the rest.


@click.command("next")
@click.option(
    "-c",
    "--candidates",
    multiple=True,
    metavar="NAMES",
    help="What could be observed, as names or glob patterns.  "
    "[default: the model's observations, else all outside the explanation set]",
)
@click.option(
    "--costs",
    "costs_file",
    type=options.FILE,
    help="A table of variable and cost, to rank by bits per cost.  [default: the network's own]",
)
@options.question_options(*GENETIC)
@options.format_option("table", "json", "csv", "html")
@click.option("--all", "show_all", is_flag=True, help="Show every candidate and every state.")
def command(
    question: options.Question,
    candidates: Sequence[str],
    costs_file: str | None,
    output_format: str,
    show_all: bool,
) -> None:
    """What to observe next, to tell the suspects or the leading explanations apart.

    \b
    Example:
      abductor next alarm -e BP=LOW -x HYPOVOLEMIA,LVFAILURE,ANAPHYLAXIS -k 4
    """
    if question.settings.joint_only:
        raise InputError("next needs P(evidence), so it cannot take --joint-only")
    if question.settings.posteriors and output_format == "csv":
        raise InputError("the CSV of next has no place for --posteriors; use JSON")
    with asking(question, output_format) as asked:
        network, budget = asked.solver.network, asked.budget
        names = [name for text in candidates for name in network.variable_names.split(text)]
        chosen = candidates_of(network, asked.query, names if candidates else None)
        costs = costs_of(network, costs_file, question.source.encoding)
        suspects = suspects_of(network, asked.query, budget.share(_SUSPECTS_SHARE))
        query = narrowed(asked.query, suspects)
        result = asked.solver.solve(query, asked.watcher, budget.share(_SEARCH_SHARE))
        result = with_probabilities(result, question.settings, budget)
        ranked, stop = rank_candidates(result, chosen, costs, question.settings, budget)
    notes = [UNCHECKED] if suspects is None else []
    if stop:
        cause = "The interruption" if stop == "interrupt" else f"The {stop} limit"
        left = len(chosen) - len(ranked)
        notes.append(f"{cause} left {left:,} of the {len(chosen):,} candidates unranked.")
    fields = ["variable", "bits", *["cost", "bits_per_cost"] * bool(costs)]
    if output_format in FOR_PEOPLE:
        from abductor.cli.render.next_view import next_view

        summed = len(asked.query.explain) - len(query.explain)
        lines = partial(next_view, ranked=ranked, summed=summed, notes=notes)
        asked.show("what to observe next", result, show_all, lines)
    elif output_format == "csv":
        asked.write(result, _csv(ranked, fields), *notes)
    else:
        finished = {one.variable for one in ranked}
        unranked = [name for v in chosen if (name := network.variables[v].name) not in finished]
        observations = [
            _values(one, fields)
            | {"outcomes": [_values(o, Outcome.__slots__) for o in one.outcomes]}
            for one in ranked
        ]
        first = {
            "suspects": None if suspects is None else [network.variables[v].name for v in suspects],
            "mass": result.mass,
            "bits": open_bits(result),
            "observations": observations,
        }
        whole = replace(result, complete=False, stopped_by=stop) if stop else result
        pieces = AnswerWriter(network).json(whole, asked.load_seconds, **first, unranked=unranked)
        asked.write(result, pieces, *notes)


def _csv(ranked: list[Observation], fields: list[str]) -> Iterator[str]:
    yield csv_line([*fields[:2], *Outcome.__slots__, *fields[2:]])
    for one in ranked:
        name, bits, *costs = _values(one, fields).values()
        for outcome in one.outcomes:
            state, *figures = _values(outcome, Outcome.__slots__).values()
            yield csv_line([printable(str(name)), bits, printable(str(state)), *figures, *costs])


def _values(record: object, fields: Sequence[str]) -> dict[str, object]:
    return {field: getattr(record, field) for field in fields}
