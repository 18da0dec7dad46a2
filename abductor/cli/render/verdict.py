"""An answer's standing in plain words: what it covers, what is proved, and what cut it short."""

import math

from abductor.engine.settings import Settings
from abductor.model.filter import Filter
from abductor.model.result import TIE, Result

_CUT_SHORT = {
    "time": "The time limit ended the work{}; --time-limit allows more.",
    "memory": "The memory limit ended the search{}; --memory-limit allows more.",
    "interrupt": "Interrupted{}.",
}
_LITTLE_MASS = 0.01


def decimal(log_value: float) -> str:
    """Four digits of a number given by its logarithm, however small or large it is."""
    if -6.9 < log_value < 9:
        return f"{math.exp(log_value):.4f}"
    if abs(log_value) < 700:
        return f"{math.exp(log_value):.2e}"
    exponent, fraction = divmod(log_value / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry):+03}"


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    if 0.9995 <= share < 1 - TIE:
        return ">99.9%"
    return f"{100 * share:.3g}%" if share >= 1e-6 else "<0.0001%"


def times(log_ratio: float) -> str:
    """A ratio of 1 or more, to the digits that matter."""
    if log_ratio > 13:
        return decimal(log_ratio)
    ratio = math.exp(log_ratio)
    return f"{ratio:,.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}"


def between(log_low: float, log_high: float) -> str:
    """Rounded outward, so that the range stays certain."""
    from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal

    def end(log_value: float, rounding: str) -> str:
        value = Context(20, rounding, MIN_EMIN, MAX_EMAX).exp(Decimal(log_value))
        value = Context(3, rounding, MIN_EMIN, MAX_EMAX).plus(value)
        return f"{value:g}" if log_value > -6.9 else f"{value:e}"

    if 0 < log_high <= TIE:  # The bound 1, with its margin for rounding.
        log_high = 0.0
    return f"{end(log_low, ROUND_FLOOR)} to {end(log_high, ROUND_CEILING)}"


def evidence_bounds(result: Result) -> tuple[float, float] | None:
    """Of ln P(evidence), where those are all that is known of it."""
    bounds = result.log_evidence_bounds
    return bounds if result.log_evidence is None and bounds and math.isfinite(sum(bounds)) else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def coverage(result: Result, settings: Settings, shows_list: bool) -> str:
    name = "P(evidence)" if result.network.is_bayesian else "P(evidence), unnormalised,"
    count, mass = len(result.states), result.mass or 0
    if result.log_evidence is not None:
        these = f"{'These' if shows_list else 'The top'} {count:,} explanations hold"
        these = these if count > 1 else "This explanation holds" if shows_list else "Rank 1 holds"
        text = f"{name} = {decimal(result.log_evidence)}. "
        text += f"{these} {percent(mass)} of the posterior mass."
        if result.query.is_total and result.query.evidence and mass < _LITTLE_MASS:
            text += " Each is a state of every variable; name just the possible causes with -x."
        return text
    if bounds := evidence_bounds(result):
        return f"{name} is out of exact reach, but is certain to be from {between(*bounds)}."
    reason = "was not asked for" if settings.joint_only else "is out of reach within the limits"
    return f"P(evidence) {reason}, so the probabilities are not known."


def admission(filter: Filter) -> str:
    """What the filter leaves out of the list."""
    rules = []
    if filter.max_faults is not None:
        rules.append(f"have more than {counted(filter.max_faults, 'fault')}")
    if filter.minimal:
        rules.append("only add faults to a likelier one")
    if filter.distance > 1:
        rules.append(f"differ from one above in fewer than {filter.distance:,} variables")
    return f"Left out are explanations that {', or that '.join(rules)}." if rules else ""


def proof(result: Result, settings: Settings) -> str:
    count, proved = len(result.states), result.proved
    if proved == count:
        text = "rank 1 is proved" if count == 1 else f"all {count:,} ranks are proved"
        if result.is_exhaustive:
            text += (
                f", and no other explanation {'qualifies' if settings.filter else 'is possible'}"
            )
        elif not result.complete:
            text += ", but the list is not complete"
    elif proved:
        first = "rank 1 is" if proved == 1 else f"ranks 1 to {proved:,} are"
        text = f"{first} proved; a better explanation may exist for those marked ?"
    else:
        text = "no rank is proved. The scores are exact, but better explanations may exist"
    text = f"Method {result.method}: {text}."
    if proved < count and result.log_bound is not None:
        if result.log_evidence is None:
            lead = result.log_bound - result.log_joints[0]
            ratio = times(lead) if lead > 0 else decimal(lead)
            return f"{text} None unlisted is more than {ratio} times as likely as rank 1."
        return f"{text} None unlisted exceeds {decimal(result.log_bound - result.log_evidence)}."
    return text


def shortfalls(result: Result, settings: Settings) -> list[str]:
    """Whatever keeps the answer from being all that was asked for."""
    count = len(result.states)
    doubt = ", so these are the best found so far" * (result.proved < count)
    notes = [_CUT_SHORT[result.stopped_by].format(doubt)] if result.stopped_by else []
    if result.stopped_by == "memory" and not settings.can_have_more_memory():
        notes = [f"The search needed more memory than this machine has{doubt}."]
    if settings.mass is None:
        if not result.complete and count < settings.most_explanations:
            notes.append(f"Only {count:,} of the {settings.most_explanations:,} ranks are listed.")
    elif (result.mass or 0) < settings.mass - TIE:
        note = f"The mass of {settings.mass:g} was not reached"
        if result.mass is None:
            note += ": it cannot be measured without P(evidence)"
        elif count == settings.most_explanations:
            note += f" within the cap of {count:,} explanations; -k raises it"
        notes.append(note + ".")
    if settings.posteriors and result.posteriors is None:
        notes.append("The posteriors are out of reach within the limits.")
    return notes
