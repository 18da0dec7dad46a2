"""Figures and sentences about an answer."""

import math

import pytest

from abductor.cli.render.verdict import between, decimal
from abductor.model.result import TIE


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "1.0000"), (math.log(9.999e-5), "1.00e-04"), (-2302.585093, "1.00e-1000")],
)
def test_a_probability_is_printed_from_its_logarithm(value, text):
    assert decimal(value) == text


def test_a_range_is_rounded_outward():
    assert between(math.log(0.12399), math.log(0.45601)) == "0.123 to 0.457"
    assert between(-5000, 0) == "3.36e-2172 to 1"


def test_a_bound_of_one_is_not_rounded_past_it():
    assert between(-1, TIE) == "0.367 to 1"
