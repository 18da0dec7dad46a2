"""A query: the evidence, and the variables to explain."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from abductor.model.arrays import Bools
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence
from abductor.model.names import as_names
from abductor.model.network import Network

type Normal = Mapping[int, Bools]
"""For each variable that may be explained, which states are normal. The others are faults."""


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    evidence: Evidence
    explain: tuple[int, ...]
    """The variables of an explanation, in the order shown. Observed ones may be among them."""
    is_total: bool
    normal: Normal | None = None


@dataclass(frozen=True, slots=True)
class ExplanationSet:
    """What to explain, before the evidence is known. With nothing chosen, abduction is total."""

    named: tuple[int, ...] = ()
    roots: tuple[int, ...] = ()
    """Explained too, unless observed outright."""
    normal: Normal | None = field(default=None, repr=False)
    """Known where the user has asked about faults."""
    outright: frozenset[int] = field(default=frozenset(), repr=False, compare=False)
    """Those of `named` that were given by name rather than by a pattern."""

    @classmethod
    def choose(
        cls, network: Network, names: Iterable[str] | None = None, roots: bool = False
    ) -> ExplanationSet:
        """`names` holds names and glob patterns; None, unlike an empty list, means no choice."""
        given = dict.fromkeys(() if names is None else names)
        named = dict.fromkeys(chain.from_iterable(map(network.variable_names.matching, given)))
        if names is not None and not named and not roots:
            raise InputError("the explanation set is empty; leave it out for total abduction")
        if roots and not network.is_bayesian:
            raise InputError(f"{network.name} is not a Bayesian network, so it has no roots")
        outright = frozenset(v for v in map(network.variable_names.find, given) if v is not None)
        everything = range(len(network.variables))
        parentless = [v for v in everything if not network.parents(v)] if roots else []
        return cls(tuple(named), tuple(parentless), outright=outright)

    @property
    def is_total(self) -> bool:
        return not self.named and not self.roots

    def given(self, network: Network, evidence: Evidence) -> Query:
        if self.named and not self.roots:
            return Query(evidence, self.named, False, self.normal)
        candidates = self.roots or range(len(network.variables))
        unobserved = [v for v in candidates if v not in evidence or evidence[v].state is None]
        explain = dict.fromkeys([*self.named, *unobserved]) if self.named else unobserved
        return Query(evidence, tuple(explain), self.is_total, self.normal)


def explanation_set(
    network: Network, explain: str | Iterable[str] | None, roots: bool = False
) -> ExplanationSet:
    names = None if explain is None else as_names(explain, network.variable_names)
    return ExplanationSet.choose(network, names, roots)
