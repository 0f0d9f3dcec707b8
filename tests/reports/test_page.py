import base64
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import pytest
from synthetic_trials import make_study, make_trial

from jaxfault.errors import InputError
from jaxfault.evaluation.results import StudyResult
from jaxfault.reports.page import write_report

NAMES = ("<script>", "=1+1", "$x_1$", "_hidden", "内圈")
pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text, self.folder = set(), [], "", path.parent
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def figures(self, suffix="png"):
        return {path.stem for path in self.folder.glob(f"figures/*.{suffix}")}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    study = make_study(
        {"tfs": 0.8, "tfi": 0.6, "spectrum": 0.7},
        paper="zhang2022",
        classes=NAMES,
        sweep={"split.train": [0.5, 0.01]},
        settings={"split.by": "window", "evaluation.snr_db": [8.0, -4.0]},
    )
    return Page(write_report(replace(study, title="<b>Bold</b>"), tmp_path_factory.mktemp("report")))


def test_every_figure_is_saved_twice_and_held_in_the_page(page):
    assert page.figures() == page.figures("pdf") == {
        "accuracy-by-snr", "accuracy-by-training-size", "confusion-matrices", "heat-maps", "inputs",
        "paired-differences", "roc-curves", "training-curves", "confusion-matrices-2", "heat-maps-2", "roc-curves-2",
    }  # fmt: skip
    held = {base64.b64decode(link.removeprefix("data:image/png;base64,")) for link in page.links if link[0] != "#"}
    assert held == {path.read_bytes() for path in page.folder.glob("figures/*.png")}
    assert not list(page.folder.rglob(".*"))


def test_users_text_stays_text(page):
    assert not page.tags & {"script", "link"}
    assert ", ".join(NAMES) in page.text
    assert "<b>Bold</b>" in page.text


@pytest.mark.parametrize(
    "statement",
    [
        "A split by window leaks: 75%",
        "This run is not the paper's experiment",
        "data.name is simulated; in the paper, uconn",
        "Negative transfer, where training from scratch did better: tfi at split.train = 0.5",
        "Heat maps at split.train = 0.01",
        "Heat maps at split.train = 0.5",
        "jax0.10.2",
    ],
)
def test_the_page_states(page, statement):
    assert statement in page.text


def test_figures_with_nothing_to_show_are_left_out(tmp_path):
    page = Page(write_report(make_study({"spectrum": 0.9, "rms": 0.5}, seeds=1), tmp_path))
    assert page.figures() == {"confusion-matrices", "roc-curves"}
    assert not re.search(r"\bnan\b|leak|Heat maps", page.text)


def test_a_study_in_which_everything_failed_still_has_a_page(tmp_path):
    trials = tuple(make_trial("tfs", seed, failure="the loss became NaN in epoch 2") for seed in range(2))
    page = Page(write_report(StudyResult("", "zhang2022", (), trials), tmp_path))
    assert "2 of 2 trials failed" in page.text
    assert "the loss became NaN in epoch 2" in page.text
    assert not page.figures()


def test_a_study_without_trials_is_refused(tmp_path):
    with pytest.raises(InputError, match="no trials"):
        write_report(StudyResult("", "", (), ()), tmp_path)


def test_each_kind_of_input_gets_its_figures_whatever_the_users_style(tmp_path):
    study = make_study(
        {"frozen:vgg16": 0.9},
        seeds=1,
        paper="gbashi2024",
        classes=("damaged", "healthy"),
        sweep={"input.kind": ["matrix", "scalogram"]},
    )
    with matplotlib.rc_context({"text.usetex": True, "figure.autolayout": True}):
        page = Page(write_report(study, tmp_path))
        assert matplotlib.rcParams["text.usetex"]
    assert {"heat-maps", "heat-maps-2", "inputs", "inputs-2"} <= page.figures()
    assert "tells two machines apart" in page.text
    assert "The positive class is “damaged”" in page.text


def test_the_summary_needs_no_matplotlib_and_the_page_no_jax():
    code = (
        "import sys, jaxfault.reports.summary; assert 'matplotlib' not in sys.modules;"
        "import jaxfault.reports.page; assert not {'jax', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
