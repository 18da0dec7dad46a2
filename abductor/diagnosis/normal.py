"""Which states of a variable are normal. Every other state is a fault."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from abductor.diagnosis.probabilities import priors
from abductor.formats.text import listed
from abductor.model.arrays import Bools
from abductor.model.budget import Budget
from abductor.model.errors import InputError, LimitError
from abductor.model.evidence import finding_of
from abductor.model.names import split_list
from abductor.model.network import Network
from abductor.model.query import Normal, Query
from abductor.model.result import TIE

type NormalLike = str | Iterable[str] | Mapping[str, object]
"""Texts of the form `PATTERN=STATE,...`, or a mapping from names and patterns to states."""


def known_normal(network: Network, query: Query) -> Normal:
    """Return the normal states of the explained variables that are known to have a fault."""
    normal = marked_normal(network, query.explain) if query.normal is None else query.normal
    assumed = set(query.assumed)
    return {
        v: normal[v]
        for v in query.explain
        if v in normal and v not in assumed and not normal[v].all()
    }


def marked_normal(network: Network, variables: Iterable[int]) -> dict[int, Bools]:
    """Return the normal states of those of `variables` whose faults the model marks."""
    return {
        variable: ~np.isin(np.arange(network.cards[variable]), faults)
        for variable in variables
        if (faults := network.variables[variable].faults)
    }


def likeliest_states(
    network: Network, variables: Collection[int], budget: Budget
) -> dict[int, Bools]:
    """Return what a filter takes for normal where that is not known, the most doubtful first.

    That is the likeliest state before any evidence, with any that tie with it.
    """
    found = priors(network, variables, budget)
    if missing := [network.variables[v].name for v in variables if v not in found]:
        raise LimitError(
            f"the normal states of {listed(missing, 1)} are not known, and the likeliest states "
            "are out of reach within the limits; give --normal 'PATTERN=STATE'"
        )
    by_doubt = sorted(found, key=lambda variable: found[variable].max())
    return {v: found[v] >= found[v].max() * (1 - TIE) for v in by_doubt}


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
