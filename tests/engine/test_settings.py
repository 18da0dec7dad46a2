"""The way out that a limit's error names."""

import pytest

from abductor.engine.settings import Settings, limit_error
from abductor.model.budget import Stopped


@pytest.mark.parametrize(
    ("limit", "needed", "advice"),
    [
        (2**10, 2**20, "it needs at least 1M; raise --memory-limit"),
        (2**10, 2**9, "it needs more; raise --memory-limit"),
        (2**10, 2**60, "more memory than this machine has; explain the variables"),
        (2**60, 0, "more memory than this machine has; explain the variables"),
    ],
)
def test_a_higher_memory_limit_is_advised_only_where_the_machine_has_it(limit, needed, advice):
    stop, settings = Stopped("memory", needed), Settings(memory_limit=limit)
    assert advice in str(limit_error("nothing was found", stop, settings))
