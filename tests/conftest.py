from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which is not part of the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the real recordings are not in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAXFAULT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
