import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.metrics import roc_auc_score
from synthetic_trials import make_study

from jaxfault.reports import canvas, decisions, examples, lettering, trends
from jaxfault.reports.comparisons import compare
from jaxfault.reports.differences import MAX_ROWS, paired_differences
from jaxfault.reports.groups import groups_of
from jaxfault.reports.images import Frame, draw_heat_map, draw_spectrum, resized

AWKWARD = ("<script>", "=1+1", "$x_1$", "_hidden", "$\\frac$")
PENS = canvas.pens_for(["tfs", "tfi", "_mine"])


def texts(figure):
    return [text for text in figure.findobj(Text) if text.get_text()]


def test_upsampling_is_bilinear_between_the_centres_of_cells():
    assert resized(np.array([[0.0, 4.0]]), (1, 4)).tolist() == [[0, 1, 3, 4]]


def test_heat_and_spectrum_meet_at_the_same_frequency_and_time():
    frame = Frame(sample_rate=10_000, samples=1000, lowest=0.004, highest=0.4)
    heat = np.zeros((9, 9))
    heat[4, 1] = 1  # Midway in the logarithm of 40 to 4,000 Hz, and a sixth of the way through 100 ms.
    spectrum, overlay = Figure().subplots(1, 2)
    draw_heat_map(overlay, np.zeros((45, 45)), heat, frame)
    draw_spectrum(spectrum, np.sin(2 * np.pi * 400 * np.arange(1000) / 10_000), frame)

    pixels, (left, right, bottom, top) = overlay.images[0].get_array().astype(int), overlay.images[0].get_extent()
    row, column = np.unravel_index((pixels[..., 0] - 2 * pixels[..., 1]).argmax(), (45, 45))
    assert 10 ** (top + (bottom - top) * (row + 0.5) / 45) == pytest.approx(400)
    assert left + (right - left) * (column + 0.5) / 45 == pytest.approx(100 / 6)
    amplitudes, heights = spectrum.lines[0].get_data()
    assert 10 ** heights[amplitudes.argmax()] == pytest.approx(400)
    assert spectrum.get_ylim() == overlay.get_ylim()
    labels = [float(label.get_text().replace(",", "")) for label in overlay.get_yticklabels()]
    assert labels == pytest.approx(10 ** overlay.get_yticks())


def test_a_matrix_has_no_frequency_axis():
    axes = Figure().subplots()
    draw_heat_map(axes, np.eye(64), np.ones((2, 2)), Frame(40_000, 4096, kind="matrix"))
    assert "Hz" not in axes.get_xlabel() + axes.get_ylabel()
    assert axes.get_ylim() == pytest.approx((102.4, 0))


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_the_area_under_the_roc_curve_is_the_roc_auc(levels):
    rng = np.random.default_rng(0)
    actual, rates = rng.random(200) < 0.3, np.linspace(0, 1, 20_001)
    score = np.floor(levels * (rng.random(200) + 0.3 * actual) / 1.3)
    area = np.trapezoid(decisions.true_positive_rates(actual, score, rates), rates)
    assert area == pytest.approx(roc_auc_score(actual, score), abs=1e-3)


def test_sizes_are_drawn_in_order_as_windows_per_class():
    study = make_study({"tfi": 0.8}, sweep={"split.train": ["all", 3, 0.1]})
    (plate,) = trends.accuracy_by_size(groups_of(study), PENS)
    sizes, accuracies = plate.figure.axes[0].lines[0].get_data()
    assert np.exp(sizes) == pytest.approx([3, 31, 312])
    assert accuracies == pytest.approx([85] * 3)


def test_names_stay_text_in_labels_titles_and_legends():
    cell = groups_of(make_study({"_mine": 0.8}, seeds=1, classes=AWKWARD))
    with canvas.styled(AWKWARD):
        for (plate,) in (decisions.confusion_matrices(cell), examples.gallery(cell), examples.heat_maps(cell)):
            plate.figure.draw_without_rendering()
            assert set(AWKWARD) <= {text.get_text() for text in texts(plate.figure) if not text.get_parse_math()}
        (plate,) = decisions.roc_curves(cell, PENS)
    assert [text.get_text() for text in plate.figure.legends[0].get_texts()] == ["_mine"]


@pytest.mark.filterwarnings("error")
def test_chinese_is_drawn_from_an_installed_font(tmp_path):
    if lettering.legible("内圈") != "内圈":
        pytest.skip("no installed font has Chinese")
    with canvas.styled(["内圈"]):
        figure = Figure()
        figure.text(0.5, 0.5, "内圈")
        canvas.save(figure, tmp_path / "name.png")
        canvas.save(figure, tmp_path / "name.pdf")
    assert lettering.families_for(["内圈"])[1].split()[0].encode() in (tmp_path / "name.pdf").read_bytes()


def test_a_letter_that_no_font_has_becomes_its_code_point(monkeypatch):
    monkeypatch.setattr(lettering, "_families", lambda: ["DejaVu Sans"])
    monkeypatch.setattr(lettering, "_family_with", lettering._family_with.__wrapped__)
    assert lettering.legible("é内\n") == "é[U+5185][U+000A]"
    assert lettering.families_for(["内"]) == ["DejaVu Sans"]


def test_long_names_keep_the_ending_that_tells_them_apart():
    assert lettering.legible("outer race, drive end, 0.007 in", 15) == "outer r….007 in"


def test_shortened_names_still_differ():
    alike = [f"bearing fault number {number} at the drive end" for number in (1, 2)]
    assert lettering.told_apart(alike) == ["… 1 at the drive end", "… 2 at the drive end"]
    assert len(set(lettering.told_apart([*alike, "healthy"]))) == 3


def test_a_large_sweep_is_bounded_and_says_so():
    groups = groups_of(make_study({"tfs": 0.8, "tfi": 0.5}, seeds=2, sweep={"training.batch_size": range(1, 61)}))
    (curves,), (differences,) = trends.training_curves(groups, PENS), paired_differences(compare(groups))
    assert len(curves.figure.axes) == 2 * trends.MAX_PANELS
    assert f"{trends.MAX_PANELS} of 60 cells" in curves.note
    assert f"{MAX_ROWS} of 60" in differences.note
    assert [text.get_text() for text in texts(differences.figure)].count("negative transfer") == MAX_ROWS
