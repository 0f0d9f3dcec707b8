import pytest
from plant import write_folder

from jaxfault.cli import main


@pytest.fixture(scope="session")
def plant_model(tmp_path_factory):
    """The default method's model of the simulated plant."""
    folder = write_folder(tmp_path_factory.mktemp("plant"), repeats=6, seconds=1)
    assert main(["fit", str(folder), "--out", str(folder / "plant.model"), "--folds", "0"]) == 0
    return folder / "plant.model"


@pytest.fixture
def command(capsys):
    """Run a command, and return its exit status, stdout and stderr."""

    def run(*words):
        capsys.readouterr()
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run
