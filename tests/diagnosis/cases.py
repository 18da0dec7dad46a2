"""Random questions, each with the joint table from which its right answer follows."""

from pathlib import Path

import numpy as np

from tests.support import (
    joint,
    marginal,
    random_network,
    random_noisy_network,
    random_noisy_query,
    random_query,
)

FILES = Path(__file__).parent / "files"


def questions(seeds):
    """A network, keywords for `kmpe` and P(everything, evidence). Some are Markov, some noisy."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        if seed % 5 == 1:
            network = random_noisy_network(rng)
            asked = random_noisy_query(rng, network)
        else:
            network = random_network(rng, 9, markov=seed % 5 == 0)
            asked = random_query(rng, network)
        table = joint(network, asked["evidence"], asked["likelihood"])
        if table.any():
            yield network, asked, table


def distribution(table, variable):
    return marginal(table, [variable]) / table.sum()


def given(network, table, assignment):
    """`table`, with zeros where it disagrees with `assignment`."""
    kept, index = np.zeros_like(table), [slice(None)] * table.ndim
    for name, state in assignment.items():
        variable = network.variable_names.index(name)
        index[variable] = network.variables[variable].states.index(state)
    kept[tuple(index)] = table[tuple(index)]
    return kept


def faults_by_prior(network, assignment):
    before, faults = joint(network), {}
    for name, state in assignment.items():
        variable = network.variable_names.index(name)
        prior = distribution(before, variable)
        if prior[network.variables[variable].states.index(state)] < prior.max() * (1 - 1e-9):
            faults[name] = state
    return faults
