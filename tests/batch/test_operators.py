"""A user's own crossover and mutation: when they are the same, and how they reach a worker."""

import shutil
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest

import abductor
from tests.batch.helpers import timeless

if TYPE_CHECKING:
    from numpy.random import Generator


def mixing(mothers, fathers, rng, share=0.5):
    return np.where(rng.random(mothers.shape) < share, mothers, fathers)


def mixing_by(share):
    return lambda mothers, fathers, rng: mixing(mothers, fathers, rng, share)


@pytest.fixture
def breed(tmp_path):
    (cases := tmp_path / "cases.csv").write_text("xray\nyes\nno\n")
    options = {"method": "ga", "population": 4, "generations": 2}
    return partial(abductor.run_batch, "asia", cases, tmp_path / "out.csv", **options)


@pytest.mark.parametrize(
    "make",
    [
        mixing_by,
        lambda share: partial(mixing, share=share),
        lambda share: (lambda m, f, rng: m) if share < 0.5 else (lambda m, f, rng: f),
    ],
)
def test_another_operator_of_the_same_name_makes_another_batch(breed, make):
    assert [breed(crossover=make(0.1), jobs=1).resumed for _ in range(2)] == [0, 2]
    with pytest.raises(abductor.InputError, match="another crossover"):
        breed(crossover=make(0.9), jobs=1)


def test_an_operator_reaches_the_workers_or_gets_a_message(breed, tmp_path):
    breed(crossover=mixing_by(0.3), jobs=1)
    alone, lock = timeless(tmp_path / "out.csv"), threading.Lock()
    breed(crossover=mixing_by(0.3), jobs=2, overwrite=True)
    assert timeless(tmp_path / "out.csv") == alone
    with pytest.raises(abductor.InputError, match="jobs=1"):
        breed(crossover=lambda mothers, *_: lock and mothers, jobs=2, overwrite=True)


def without_source(line):
    scope = {}
    exec(f"def mutate(p, c, rng):\n    {line}\n    return p", scope)
    return scope["mutate"]


def mutating_at(rates):
    return lambda p, c, rng: np.where(rng.random(p.shape) < rates[0], 0, p)


@pytest.mark.parametrize(
    ("make", "before", "after"),
    [
        (lambda n: without_source(f"p[:, :{n}] = rng.integers(0, c, p.shape)[:, :{n}]"), 3, 5),
        (lambda n: without_source(f"p[:{n}] = rng.integers(0, c, p.shape)[:{n}]"), 1, 2),
        (lambda rate: mutating_at([rate]), 1e-7, 2e-7),
        (lambda rate: mutating_at(np.array([rate])), 1e-7, 2e-7),
        (lambda rate: mutating_at({0: rate}), 1e-7, 2e-7),
    ],
)
def test_an_edited_number_is_refused_unless_vouched_for(breed, make, before, after):
    assert [breed(mutation=make(before), jobs=1).resumed for _ in range(2)] == [0, 2]
    with pytest.raises(abductor.InputError, match="same_operators=True"):
        breed(mutation=make(after), jobs=1)
    assert breed(mutation=make(after), jobs=1, same_operators=True).resumed == 2
    with pytest.raises(abductor.InputError, match="another query"):
        breed(mutation=make(after), jobs=1, same_operators=True, seed=5)


def test_the_source_counts_but_not_its_comments(breed, tmp_path):
    def saved(name, line):
        source = f"def mutate(p, c, rng):\n    {line}\n    return p\n"
        (path := tmp_path / f"{name}.py").write_text(source)
        exec(compile(source, path, "exec"), scope := {})
        return scope["mutate"]

    breed(mutation=saved("first", "p[rng.random(p.shape) < 1e-7] = 0"), jobs=1)
    commented = saved("second", "p[rng.random(p.shape)<1e-7] = 0  # Seldom.")
    assert breed(mutation=commented, jobs=1).resumed == 2
    with pytest.raises(abductor.InputError, match="another crossover or mutation"):
        breed(mutation=saved("third", "p[rng.random(p.shape) < 2e-7] = 0"), jobs=1)


def test_an_operator_with_a_state_of_its_own_resumes(breed):
    calls, unseeded = [], np.random.default_rng()

    def mutate(parents, cards, rng):
        calls.append(len(parents))
        return unseeded.integers(0, cards, parents.shape)

    assert [breed(mutation=mutate, jobs=1).resumed for _ in range(2)] == [0, 2]


def test_annotations_that_only_a_type_checker_resolves_reach_the_workers(breed, tmp_path):
    def mutate(parents, cards, rng: Generator):
        return rng.integers(0, cards, parents.shape)

    breed(mutation=mutate, jobs=1)
    alone = timeless(tmp_path / "out.csv")
    breed(mutation=mutate, jobs=2, overwrite=True)
    assert timeless(tmp_path / "out.csv") == alone


def test_a_batch_that_knew_its_operator_by_bytecode_is_finished_on_the_users_word(tmp_path):
    shutil.copytree(Path(__file__).with_name("released") / "operator", tmp_path, dirs_exist_ok=True)
    output = tmp_path / "stopped.jsonl"
    stored = output.read_bytes()
    options = {"method": "ga", "population": 4, "generations": 2, "crossover": mixing, "jobs": 1}
    resume = partial(abductor.run_batch, "asia", tmp_path / "cases.csv", output, k=1, **options)
    with pytest.raises(abductor.InputError, match=r"bytecode.*same_operators=True"):
        resume()
    assert output.read_bytes() == stored
    summary = resume(same_operators=True)
    assert (summary.resumed, summary.written) == (2, 4)
    assert output.read_bytes().startswith(stored)
