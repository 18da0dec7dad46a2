"""`abductor kmpe`."""

from dataclasses import replace

import click

from abductor.cli import options
from abductor.cli.asking import FOR_PEOPLE, asking
from abductor.cli.genetic_options import GENETIC
from abductor.diagnosis.normal import known_normal


@click.command("kmpe")
@options.question_options(*GENETIC)
@options.format_option("table", "json", "csv", "html", "dot", "uai")
@click.option("--all", "show_all", is_flag=True, help="Leave no state out of the table.")
def command(question: options.Question, output_format: str, show_all: bool) -> None:
    """The K most probable explanations of one case.

    NETWORK is a BIF, XMLBIF, NET, XDSL, DNE or UAI file, or the name of a network that ships:
    alarm, asia, engine, hepar2, win95pts, tracking or vehicle.

    \b
    Examples:
      abductor kmpe alarm -e BP=LOW,CVP=HIGH -x HYPOVOLEMIA,LVFAILURE
      abductor kmpe asia -e 'xray=yes,smoke!=no' --mass 0.9 --format json
      abductor kmpe asia -e dysp=yes -x tub,lung,bronc --minimal --posteriors
    """
    if output_format == "uai" and question.settings.mass is None:
        question = replace(question, settings=replace(question.settings, joint_only=True))
    with asking(question, output_format) as asked:
        result = asked.solver.solve(asked.query, asked.watcher, asked.budget)
    if output_format in FOR_PEOPLE:
        title = "the most probable explanations"
        asked.show(title, result, show_all, lambda view: view.answer(), has_posteriors=True)
    elif output_format == "dot":
        from abductor.formats.answers.dot import draw

        asked.write(result, draw(result, known_normal(result.network, result.query)))
    else:
        from abductor.formats.answers.writer import AnswerWriter

        writer = AnswerWriter(result.network)
        if output_format == "json":
            asked.write(result, writer.json(result, asked.load_seconds))
        else:
            asked.write(result, (writer.csv if output_format == "csv" else writer.uai)(result))
