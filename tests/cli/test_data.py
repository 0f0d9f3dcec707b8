import pytest

from jaxfault import storage
from jaxfault.cli import main
from jaxfault.datasets import cache
from jaxfault.datasets.catalog import PUBLIC_SETS
from jaxfault.models import pretrained


@pytest.fixture(autouse=True)
def fetched(monkeypatch, tmp_path):
    """What was asked for, in place of any download."""
    asked = []

    def fetch(name):
        asked.append(name)
        return storage.cache_folder() / name

    monkeypatch.setenv("JAXFAULT_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "fetch", lambda public: fetch(public.name))
    monkeypatch.setattr(pretrained, "fetch", fetch)
    return asked


def test_list_shows_size_licence_citation_and_what_is_cached(capsys, fetched):
    cache.folder_of(PUBLIC_SETS["nrel"]).mkdir(parents=True)
    assert main(["data", "list"]) == 0
    out = capsys.readouterr().out
    rows = {line.split()[0]: " ".join(line.split()) for line in out.split("cite")[0].splitlines() if line.strip()}
    assert rows["nrel"].endswith("3,100 MB yes CC BY 4.0")
    assert " MB no " in rows["cwru"]
    assert "built in" in rows["simulated"]
    for each in [*PUBLIC_SETS.values(), *pretrained.WEIGHTS.values()]:
        assert each.licence in out
        assert each.citation in out
    assert not fetched


@pytest.mark.parametrize("place", [1, 2, 6])
def test_download_fetches_sets_and_weights_into_the_chosen_cache(place, capsys, fetched, tmp_path):
    words = ["data", "download", "CWRU", "resnet50", "simulated", "cwru"]
    words[place:place] = ["--cache-dir", str(tmp_path / "chosen")]
    assert main(words) == 0
    assert fetched == ["cwru", "resnet50"]
    out = capsys.readouterr().out
    assert f"cwru: {tmp_path / 'chosen' / 'cwru'}\n  licence: " in out
    assert pretrained.WEIGHTS["resnet50"].citation in out


@pytest.mark.parametrize("words", [["download", "cwru", "resnet51"], ["download"], [], ["fetch"]])
def test_a_mistake_is_one_line_before_any_download(words, capsys, fetched):
    assert main(["data", *words]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not fetched
