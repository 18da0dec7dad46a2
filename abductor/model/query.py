"""A query: the evidence, and the variables to explain."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress

from abductor.model.arrays import Bools
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, state_finding
from abductor.model.names import as_names
from abductor.model.network import Network

type Normal = Mapping[int, Bools]
"""Which states of each variable are normal. The others are faults.

A variable of which that is not known has no fault: all its states count as normal.
"""

_MOST_NAMED = 12


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    evidence: Evidence
    explain: tuple[int, ...]
    """The variables of an explanation, in the order shown. Observed ones may be among them."""
    is_total: bool
    normal: Normal | None = None
    assumed: tuple[int, ...] = ()
    """The variables whose likeliest state a filter took for normal, the most doubtful first."""
    defaulted: frozenset[int] = frozenset()
    """The variables of `evidence` whose finding is the model's default, for want of another."""

    def assumed_normal(self, network: Network) -> dict[str, list[str]]:
        """Return the states that a filter took for normal, by the explained variable's name."""
        normal, variables, explained = self.normal or {}, network.variables, set(self.explain)
        return {
            variables[v].name: [*compress(variables[v].states, normal[v])]
            for v in self.assumed
            if v in explained
        }

    def assumption(self, network: Network, names_all: bool = False) -> str:
        """Return the sentences that say what a filter took for normal, or "" if it took nothing."""
        assumed = self.assumed_normal(network)
        if not assumed:
            return ""
        texts = [f"{name}={'|'.join(states)}" for name, states in assumed.items()]
        return (
            "To count faults, the likeliest state before any finding was assumed to be normal: "
            f"{', '.join(texts) if names_all else _some(texts)}. If that is wrong, give --normal."
        )

    def caveat(self, network: Network) -> str:
        """Return what a reader of the field `faults` must know, or "" if there is nothing."""
        if self.normal is None or self.assumed:
            return self.assumption(network)
        unknown = [network.variables[v].name for v in self.explain if self.normal[v].all()]
        if not unknown:
            return ""
        return (
            f"No fault is known of {_some(unknown)}, so `faults` never lists those; see --normal."
        )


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
    assumed: tuple[int, ...] = field(default=(), repr=False, compare=False)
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
        marked = [variable.name for variable in network.marked.values() if variable.is_target]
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
        for number, variable in network.marked.items()
        if variable.default_state is not None
    }


def _some(texts: list[str]) -> str:
    if len(texts) <= _MOST_NAMED:
        return ", ".join(texts)
    return f"{', '.join(texts[:_MOST_NAMED])} and {len(texts) - _MOST_NAMED:,} more"
