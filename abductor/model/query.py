"""A query: the evidence, and the variables to explain."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from abductor.model.arrays import Bools
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, state_finding
from abductor.model.names import as_names
from abductor.model.network import Network

type Normal = Mapping[int, Bools]
"""Which states of a variable are normal. The others are faults. A missing variable has none."""


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    evidence: Evidence
    explain: tuple[int, ...]
    """The variables of an explanation, in the order shown. Observed ones may be among them."""
    is_total: bool
    normal: Normal | None = None
    assumed: frozenset[int] = frozenset()
    """The variables of `normal` whose likeliest state a filter had to take for normal."""
    defaulted: frozenset[int] = frozenset()
    """The variables of `evidence` whose finding is the model's default, for want of another."""


@dataclass(frozen=True, slots=True)
class ExplanationSet:
    """What to explain, before the evidence is known. With no variables, abduction is total."""

    named: tuple[int, ...] = ()
    roots: tuple[int, ...] = ()
    """Explained too, unless observed outright."""
    normal: Normal | None = field(default=None, repr=False)
    """Known where the user has asked about faults."""
    outright: frozenset[int] = field(default=frozenset(), repr=False, compare=False)
    """Those of `named` that were given by name, or are targets, rather than match a pattern."""
    assumed: frozenset[int] = field(default=frozenset(), repr=False, compare=False)
    """As in a `Query`."""
    default_findings: Evidence = field(default_factory=dict, repr=False, compare=False)
    """The model's default observations. Each holds in the cases with no finding in its place."""
    is_default: bool = field(default=False, repr=False, compare=False)
    """Whether the user chose nothing, and so gets the model's targets or else everything."""

    @classmethod
    def choose(
        cls,
        network: Network,
        names: Iterable[str] | None = None,
        roots: bool = False,
        targets: bool = False,
    ) -> ExplanationSet:
        """Return the set of `names`, which holds names and glob patterns, and of the other two.

        None, unlike an empty list, means no choice. A model that marks targets then explains them,
        and `*` by itself asks it for the total abduction that other models get by default.
        """
        marked = [variable.name for variable in network.variables if variable.is_target]
        if targets and not marked:
            raise InputError(f"{network.name} marks no diagnosis targets; name them with --explain")
        if roots and not network.is_bayesian:
            raise InputError(f"{network.name} is not a Bayesian network, so it has no roots")
        is_default = names is None and not roots and not targets
        given = [] if names is None else list(names)
        if targets or is_default:
            given += marked
        elif not given and not roots:
            raise InputError("the explanation set is empty; name a variable, or '*' for all")
        elif marked and not roots and {name.strip() for name in given} == {"*"}:
            given = []
        known = network.variable_names
        everything = range(len(network.variables))
        return cls(
            named=variables_matching(network, given),
            roots=tuple(v for v in everything if not network.parents(v)) if roots else (),
            outright=frozenset(v for v in map(known.find, given) if v is not None),
            default_findings=default_findings(network),
            is_default=is_default,
        )

    @property
    def is_total(self) -> bool:
        return not self.named and not self.roots

    def given(self, network: Network, evidence: Evidence) -> Query:
        """Return the query of one case. A default observation changes no list of variables."""
        explain = self.named
        if self.roots or not self.named:
            candidates = self.roots or range(len(network.variables))
            unobserved = [v for v in candidates if v not in evidence or evidence[v].state is None]
            explain = tuple(dict.fromkeys([*self.named, *unobserved]) if self.named else unobserved)
        defaults = {v: finding for v, finding in self.default_findings.items() if v not in evidence}
        if defaults:
            evidence = {**evidence, **defaults}
        return Query(
            evidence, explain, self.is_total, self.normal, self.assumed, frozenset(defaults)
        )


def explanation_set(
    network: Network,
    explain: str | Iterable[str] | None,
    roots: bool = False,
    targets: bool = False,
) -> ExplanationSet:
    names = None if explain is None else as_names(explain, network.variable_names)
    return ExplanationSet.choose(network, names, roots, targets)


def variables_matching(network: Network, names: Iterable[str]) -> tuple[int, ...]:
    """Return the variables of names and glob patterns, once each and in the order given."""
    matches = map(network.variable_names.matching, dict.fromkeys(names))
    return tuple(dict.fromkeys(chain.from_iterable(matches)))


def default_findings(network: Network) -> Evidence:
    """Return the observations that the model's file says to assume until others are made."""
    return {
        number: state_finding(network, number, [variable.default_state])
        for number, variable in enumerate(network.variables)
        if variable.default_state is not None
    }
