"""Which states of a variable are normal. Every other state is a fault."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from abductor.diagnosis.probabilities import priors
from abductor.model.arrays import Bools
from abductor.model.budget import Budget
from abductor.model.errors import InputError
from abductor.model.evidence import finding_of
from abductor.model.names import split_list
from abductor.model.network import Network
from abductor.model.query import Normal
from abductor.model.result import TIE

type NormalLike = str | Iterable[str] | Mapping[str, object]
"""Texts of the form `PATTERN=STATE,...`, or a mapping from names and patterns to states."""


def normal_states(
    network: Network, variables: Collection[int], stated: Normal, budget: Budget
) -> dict[int, Bools]:
    """What the user stated, else what the file marks, else the most probable before any evidence.

    States that tie for that are all normal. A variable whose prior is out of reach is left out.
    """
    normal = {variable: stated[variable] for variable in variables if variable in stated}
    for variable in variables:
        if variable not in normal and (faults := network.variables[variable].faults):
            normal[variable] = ~np.isin(np.arange(network.cards[variable]), faults)
    for variable, prior in priors(network, set(variables) - normal.keys(), budget).items():
        normal[variable] = prior >= prior.max() * (1 - TIE)
    return normal


def stated_normal(network: Network, variables: Collection[int], normal: NormalLike) -> Normal:
    """Read `--normal`. A name outranks a pattern, and a later pattern an earlier one.

    A pattern may match some of `variables` that lack its state, if another one speaks for them.
    """
    if hasattr(normal, "items"):
        rules = [(str(pattern), state) for pattern, state in normal.items()]
    else:
        commas = max("".join((v.name, *v.states)).count(",") for v in network.variables)
        rules = [
            rule
            for text in ([normal] if isinstance(normal, str) else normal)
            for rule in split_list(text, ",", commas, lambda item: _rule(network, item))
        ]
    rules.sort(key=lambda rule: network.variable_names.find(rule[0]) is not None)
    stated: dict[int, Bools] = {}
    errors: dict[int, InputError] = {}
    for pattern, state in rules:
        found, lacking = _applied(network, pattern, state)
        stated |= found
        errors |= lacking
    if unsettled := (errors.keys() & variables) - stated.keys():
        raise InputError(f"--normal: {errors[min(unsettled)]}")
    return stated


def _rule(network: Network, text: str) -> tuple[str, object]:
    """Split at the first `=` that leaves a rule, since names and states may hold one too."""
    errors = []
    for position in (i for i, sign in enumerate(text) if sign == "="):
        try:
            _applied(network, text[:position], text[position + 1 :])
            return text[:position], text[position + 1 :]
        except InputError as error:
            errors.append(error)
    raise errors[0] if errors else InputError(f"--normal {text!r} is not of the form PATTERN=STATE")


def _applied(
    network: Network, pattern: str, state: object
) -> tuple[dict[int, Bools], dict[int, InputError]]:
    """The normal states of the matching variables, and the errors of those that lack `state`."""
    found, errors = {}, {}
    for variable in network.variable_names.matching(pattern):
        try:
            finding = finding_of(network, variable, state)
            if finding is None or finding.is_soft:
                raise InputError(f"{pattern} needs a state, not {state!r}")
            found[variable] = finding.weights > 0
        except InputError as error:
            errors[variable] = error
    if not found:
        raise InputError(f"--normal: {next(iter(errors.values()))}")
    return found, errors
