"""The options that commands share. Each group reaches its command as one argument."""

import functools
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import click

from abductor.api import load
from abductor.cli.terminal import print_error
from abductor.diagnosis.additions import diagnosing
from abductor.engine.memory import parse_size
from abductor.engine.methods import METHODS
from abductor.engine.settings import Settings, settings_from
from abductor.engine.solver import Solver
from abductor.formats.networks.loading import NETWORK_FORMATS
from abductor.model.budget import Budget
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, combine, parse_findings, parse_likelihood
from abductor.model.network import Network
from abductor.model.query import ExplanationSet

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(readable=False, allow_dash=True)
"""For shell completion: our own readers say what is wrong with a file."""


class Size(click.ParamType):  # type: ignore[type-arg]
    """Bytes, from text such as `500M`."""

    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_size(value)
        except InputError as error:
            self.fail(str(error), param, ctx)


def group(name: str, build: Callable[..., object], *parameters: click.Parameter) -> Decorator:
    """Add `parameters` to a command, which gets `build(**their values)` as its argument `name`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            own = {str(p.name): values.pop(str(p.name)) for p in parameters}
            return command(**values, **{name: build(**own)})

        earlier = getattr(command, "__click_params__", [])
        gathered.__click_params__ = [*earlier, *reversed(parameters)]  # type: ignore[attr-defined]
        return gathered

    return decorate


def option(*names: str, **details: Any) -> click.Option:
    return click.Option(names, **details)


def format_option(*formats: str) -> Decorator:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats, case_sensitive=False),
        default=formats[0],
        help=f"How to print the answer.  [default: {formats[0]}]",
    )


@dataclass(frozen=True, slots=True)
class Source:
    """Where the network is, and how text files are encoded."""

    network: str
    network_format: str | None
    encoding: str | None
    zero_rows: str | None

    def timed_load(self) -> tuple[Network, float]:
        start = time.perf_counter()
        return self.load(), time.perf_counter() - start

    def load(self) -> Network:
        with warnings.catch_warnings(action="ignore"):
            network = load(
                self.network,
                format=self.network_format,
                encoding=self.encoding,
                zero_rows=self.zero_rows,
            )
        for notice in network.notices:
            print_error(f"Note: {notice}")
        return network


@dataclass(frozen=True, slots=True)
class Observed:
    evidence: Sequence[str]
    likelihood: Sequence[str]
    evidence_file: Sequence[str]

    def read(self, network: Network, encoding: str | None) -> Evidence:
        findings = []
        for path in self.evidence_file:
            from abductor.formats.cases.queries import read_evidence

            findings += read_evidence(path, network, encoding)
        findings += [finding for text in self.evidence for finding in parse_findings(network, text)]
        findings += [parse_likelihood(network, text) for text in self.likelihood]
        return combine(network, findings)


@dataclass(frozen=True, slots=True)
class Explained:
    explain: Sequence[str]
    explain_roots: bool
    explain_targets: bool
    explain_file: Sequence[str]

    def read(self, network: Network, encoding: str | None) -> ExplanationSet:
        names = [name for text in self.explain for name in network.variable_names.split(text)]
        for path in self.explain_file:
            from abductor.formats.cases.queries import read_explanation_set

            names += read_explanation_set(path, network, encoding)
        chosen = names if self.explain or self.explain_file else None
        return ExplanationSet.choose(network, chosen, self.explain_roots, self.explain_targets)


@dataclass(frozen=True, slots=True)
class Question:
    """All that `kmpe`, `why`, `next` and `batch` are asked alike."""

    source: Source
    observed: Observed
    explained: Explained
    settings: Settings
    normal: Sequence[str]

    def solver(self, network: Network, budget: Budget | None = None) -> Solver:
        """As `abductor.compile` gives it, with the evidence of the options."""
        encoding = self.source.encoding
        evidence = self.observed.read(network, encoding)
        solver = Solver(network, evidence, self.explained.read(network, encoding), self.settings)
        return diagnosing(solver, self.normal or None, budget)


source_options = group(
    "source",
    Source,
    click.Argument(["network"], type=FILE),
    option(
        "--network-format",
        type=click.Choice(NETWORK_FORMATS, case_sensitive=False),
        help="Where the extension does not tell.",
    ),
    option(
        "--encoding",
        is_eager=True,
        metavar="NAME",
        help="Of text files that declare none.  [default: UTF-8]",
    ),
    option(
        "--zero-rows",
        type=click.Choice(("impossible", "uniform"), case_sensitive=False),
        help="What a table's row of zeros means.",
    ),
)

evidence_options = group(
    "observed",
    Observed,
    option(
        "-e",
        "--evidence",
        multiple=True,
        metavar="VAR=STATE",
        help="A finding; also VAR=A|B or VAR!=A. Repeat it, or separate with commas.",
    ),
    option(
        "--likelihood",
        multiple=True,
        metavar="VAR=W,W",
        help="Soft evidence: one weight for each state.",
    ),
    option(
        "--evidence-file",
        multiple=True,
        type=FILE,
        help="A JSON or YAML mapping of variable to state, or a UAI .evid file.",
    ),
)

explain_options = group(
    "explained",
    Explained,
    option(
        "-x",
        "--explain",
        multiple=True,
        metavar="NAMES",
        help="Variables to explain, as names or glob patterns; '*' is all.  "
        "[default: the model's targets, else all unobserved]",
    ),
    option("--explain-roots", is_flag=True, help="Add the unobserved variables without parents."),
    option("--explain-targets", is_flag=True, help="Add those that the file marks as targets."),
    option(
        "--explain-file", multiple=True, type=FILE, help="One name a line, or a UAI .query file."
    ),
)

MEMORY_LIMIT = option(
    "--memory-limit", type=Size(), help="Working memory, such as 500M.  [default: 4G]"
)
_SETTINGS = (
    option("-k", type=int, metavar="N", help="How many explanations.  [default: 10]"),
    option(
        "--mass",
        type=float,
        metavar="P",
        help="As many explanations as cover this posterior mass, up to -k or else 100,000.",
    ),
    option("--max-faults", type=int, metavar="N", help="Only explanations with at most N faults."),
    option("--minimal", is_flag=True, help="Leave out those that only add faults to a better one."),
    option(
        "--distance",
        type=int,
        metavar="D",
        help="Each explanation differs from all above it in at least D variables.",
    ),
    option("--posteriors", is_flag=True, help="Add each explained variable's posterior."),
    option("--joint-only", is_flag=True, help="Skip P(evidence): no probabilities."),
    option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="For each case.  [default: 10 for auto, else none]",
    ),
    MEMORY_LIMIT,
    option(
        "--method",
        type=click.Choice(METHODS, case_sensitive=False),
        default="auto",
        help="auto is exact search, then the GA on what it cannot prove.  [default: auto]",
    ),
    option("--seed", type=int, default=0, metavar="N", help="For the GAs.  [default: 0]"),
)
_NORMAL = click.option(
    "--normal",
    multiple=True,
    metavar="PATTERN=STATE",
    help="The state that is no fault.  [default: by the file's marks]",
)


def question_options(*genetic: click.Parameter) -> Decorator:
    """The argument NETWORK and the options of a `Question`, which arrives as `question`."""
    settings = group("settings", settings_from, *_SETTINGS, *genetic)
    groups = source_options, evidence_options, explain_options, _NORMAL, settings

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def asked(**values: Any) -> Any:
            question = Question(*[values.pop(field.name) for field in fields(Question)])
            return command(question=question, **values)

        decorated: Callable[..., Any] = asked
        for add in reversed(groups):
            decorated = add(decorated)
        return decorated

    return decorate
