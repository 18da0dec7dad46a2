"""A copy of the package without its extensions, and the share of the properties that it runs.

Python checks that an index is not too large. The copy also checks that none is negative, which
NumPy would count from the end and a compiled loop would not.
"""

import ast
import shutil
import warnings
from pathlib import Path

import pytest

import abductor
from abductor.model.compiled import IS_COMPILED
from tests.core import test_breeding, test_kernel, test_odd_input, test_ordering, test_pruning
from tests.engine import test_solver
from tests.genetic import test_methods, test_tree_ga
from tests.search import test_noisy_search
from tests.search.regimes import REGIMES, draw, solved
from tests.support import assert_right

ROOT = Path(__file__).parents[2]
GUARD = """
def _not_negative(index):
    if isinstance(index, (int, __import__("numpy").integer)) and index < 0:
        raise IndexError(f"the index {index} is negative")
    return index
"""


class _Guarding(ast.NodeTransformer):
    def visit_Subscript(self, node):
        node.slice = self._guarded(self.generic_visit(node).slice)
        return node

    def _guarded(self, index):
        match index:
            case ast.Tuple(elts=parts):
                return ast.Tuple([self._guarded(part) for part in parts])
            case ast.Slice(lower=lower, upper=upper, step=step):
                return ast.Slice(self._guarded(lower), self._guarded(upper), step)
            case None | ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return index  # Cython itself warns of a negative constant where that matters.
        return ast.Call(ast.Name("_not_negative"), [index])


def guarded(source):
    return GUARD + ast.unparse(_Guarding().visit(ast.parse(source)))


def copy_package(folder, modules):
    """Copy the package into `folder`, and guard the indices of these modules of the core."""
    for name in "abductor", "networks", "configs":
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    for module in modules:
        path = folder / "abductor" / "core" / module.name
        path.write_text(guarded(path.read_text(encoding="utf-8")), encoding="utf-8")


def run_properties():
    assert not IS_COMPILED
    warnings.simplefilter("error", RuntimeWarning)
    warnings.filterwarnings("ignore", "abductor's core is not compiled")
    for seed in range(6):
        test_kernel.test_sums_and_maxima_hold_however_wide_the_entries_range(seed)
        test_kernel.test_mini_buckets_bound_the_result_from_above(seed)
        test_kernel.test_cases_on_one_plan_get_what_each_gets_alone(seed)
        test_kernel.test_marginals_are_those_of_the_joint_for_one_case_and_for_several(seed)
        test_breeding.test_a_record_is_a_dictionary(seed)
        test_breeding.test_mutation_changes_just_so_many_genes(seed)
        test_pruning.test_pruning_simplifying_and_shuffling_keep_every_score(seed)
        test_pruning.test_zeros_leave_the_states_that_plain_arc_consistency_does(seed)
        test_odd_input.test_extreme_numbers_single_states_and_empty_scopes(seed)
        test_tree_ga.test_crossover_gives_the_best_of_all_children(seed)
    test_noisy_search.SEEDS = 12
    test_noisy_search.test_every_pass_gives_true_scores_and_a_true_bound_and_a_wide_one_proves(
        False
    )
    test_noisy_search.test_the_frontier_holds_the_probability_of_the_evidence_and_closes_on_it()
    test_solver.test_a_block_gives_each_case_its_own_answer("tree walk")
    test_kernel.test_a_large_product_of_two_tables_is_an_einsum(3)
    for seed in range(3):
        test_ordering.test_every_plan_is_an_order_with_its_own_cliques(seed)
        for method in "ga", "arsga", "tree-ga":
            test_methods.test_every_claim_holds_on_random_networks(method, seed + 2)
    for number, (tuning, _) in enumerate(REGIMES.values()):
        for seed in range(8 * number, 8 * number + 8):
            network, asked, k, table = draw(seed, size=10)
            options = {"k": min(k, 30), "method": "exact", "tuning": tuning}
            if table.any():
                result = solved(network, asked, **options)
                assert_right(result, table, is_complete=True, k=options["k"])
            else:
                with pytest.raises(abductor.ImpossibleEvidenceError):
                    solved(network, asked, **options)


if __name__ == "__main__":
    run_properties()
