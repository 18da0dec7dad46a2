"""A noisy-OR network of causes and their effects, from plain Python values."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from abductor.formats.networks.draft import Declaration, Draft
from abductor.model.errors import InputError
from abductor.model.network import Network
from abductor.model.variable import Variable

_STATES = ("present", "absent")


def two_layer_network(priors: Any, leaks: Any, links: Any) -> Network:
    """The arguments are those of `abductor.noisy_or`."""
    causes = _probabilities(priors, "prior")
    effects = {} if isinstance(leaks, Real) else _probabilities(leaks, "leak")
    strengths: dict[str, dict[str, float]] = {effect: {} for effect in effects}
    for cause, effect, probability in _rows(links):
        if cause not in causes:
            raise InputError(f"the cause {cause!r} of {effect} has no prior")
        if effect not in effects:
            if not isinstance(leaks, Real):
                raise InputError(f"the effect {effect!r} of {cause} has no leak; 0 means none")
            effects[effect], strengths[effect] = _probability(leaks, "the leak"), {}
        if cause in strengths[effect]:
            raise InputError(f"the link from {cause} to {effect} is given twice; keep one")
        strengths[effect][cause] = _probability(probability, f"the link from {cause} to {effect}")
    if both := [name for name in causes if name in effects]:
        raise InputError(f"{both[0]} is both a cause and an effect; there are only two layers")
    variables = [Variable(name, _STATES, faults=(0,), is_target=True) for name in causes]
    variables += [Variable(name, _STATES) for name in effects]
    draft = Draft([Declaration(variable) for variable in variables])
    for cause, prior in causes.items():
        draft.fill(draft.open_table(cause, []), np.array([prior, 1 - prior]))
    for effect, leak in effects.items():
        draws = [number for p in strengths[effect].values() for number in (p, 1 - p, 0, 1)]
        variable = draft.open_table(effect, list(strengths[effect]), is_noisy=True)
        draft.fill_noisy(variable, np.array([*draws, leak, 1 - leak]))
    return draft.build()


def _probabilities(given: Any, kind: str) -> dict[str, float]:
    if not hasattr(given, "items") or hasattr(given, "columns"):
        raise InputError(f"{kind}s are a mapping or a Series from names to probabilities")
    found = {str(name): _probability(p, f"the {kind} of {name}") for name, p in given.items()}
    if len(found) < len(given):
        raise InputError(f"a name has two {kind}s; keep one")
    return found


def _rows(links: Any) -> Iterable[tuple[str, str, object]]:
    if hasattr(links, "to_pandas"):  # A polars frame would give its columns as the links.
        links = links.to_pandas()
    if hasattr(links, "itertuples"):
        names = ["cause", "effect", "probability"]
        links = links.rename(columns=lambda heading: str(heading).strip().lower())
        links = (links[names] if {*names} <= {*links.columns} else links).itertuples(False, None)
    for link in links:
        try:
            cause, effect, probability = (
                (*link, links[link]) if isinstance(links, Mapping) else link
            )
        except TypeError, ValueError:
            raise InputError(f"a link is (cause, effect, probability), not {link!r}") from None
        yield str(cause), str(effect), probability


def _probability(value: Any, meaning: str) -> float:
    try:
        number = float(value)
    except TypeError, ValueError:
        number = math.nan
    if not 0 <= number <= 1:
        raise InputError(f"{meaning} must be a probability from 0 to 1, not {value}")
    return number
