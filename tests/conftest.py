import pytest

import hatch_build


def pytest_sessionstart():
    """Refuse to test anything but the compiled form of the sources as they are now."""
    if not hatch_build.is_up_to_date():
        raise pytest.UsageError(
            "the compiled core is missing, or older than its sources. "
            "`make test` compiles it, for which it needs a C compiler and Python's headers."
        )


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests, and the commands that they start, out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
