"""`abductor why`."""

from collections.abc import Sequence
from dataclasses import asdict

import click

from abductor.cli import options
from abductor.cli.asking import FOR_PEOPLE, asking
from abductor.cli.genetic_options import GENETIC
from abductor.diagnosis.why import Why, why
from abductor.formats.answers.writer import AnswerWriter
from abductor.model.evidence import combine, parse_findings


@click.command("why")
@click.option(
    "--hypothesis",
    multiple=True,
    metavar="VAR=STATE",
    help="The rival is the best explanation that agrees with it.  [default: rank 2]",
)
@options.question_options(*GENETIC)
@options.format_option("table", "json", "html")
@click.option("--all", "show_all", is_flag=True, help="Show every finding and every state.")
def command(
    question: options.Question, hypothesis: Sequence[str], output_format: str, show_all: bool
) -> None:
    """Why rank 1 rather than a rival, and whether the findings fit together.

    \b
    Example:
      abductor why asia -e xray=yes,smoke=yes -x lung,tub --hypothesis tub=yes
    """
    with asking(question, output_format) as asked:
        network = asked.solver.network
        supposed = [finding for text in hypothesis for finding in parse_findings(network, text)]
        answer = why(
            asked.solver, asked.query, combine(network, supposed), asked.watcher, asked.budget
        )
    notes = _shortfalls(answer, asked.interruption.has_come())
    if output_format in FOR_PEOPLE:
        from abductor.cli.render.why_view import WhyView

        asked.show("why rank 1", answer, show_all, lambda view: WhyView(view, answer).lines(notes))
    else:
        fields = {
            "rival": answer.rival and asdict(answer.rival),
            "hypothesis_probability": answer.hypothesis_probability,
            "findings": [asdict(finding) for finding in answer.findings],
            "conflict": answer.conflict,
        }
        asked.write(
            answer, AnswerWriter(network).json(answer, asked.load_seconds, **fields), *notes
        )


def _shortfalls(answer: Why, is_interrupted: bool) -> list[str]:
    if not answer.unchecked:
        return []
    count = f"{len(answer.unchecked):,} of the {len(answer.findings):,} findings"
    cause = "The interruption" if is_interrupted else "The limits"
    return [f"{cause} left {count} unchecked, in whole or in part."]
