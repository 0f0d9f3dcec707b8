import numpy as np
import openpyxl
import pytest
import soundfile

from jaxfault.datasets.folder import read_folder
from jaxfault.datasets.selection import select
from jaxfault.errors import InputError

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (400, 2))
MANIFEST = "file,label,condition\nworn/a.wav,01,low\nworn/b.wav,01,high\ngood/a.wav,1.0,low\n"


@pytest.fixture
def folder(tmp_path):
    for name in ("worn/b.wav", "worn/a.wav", "good/a.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, NOISE[:, 0], 8000)
    (tmp_path / "README.txt").write_text("Pump 3")
    return tmp_path


def described(recordings):
    return [(one.label, one.name, dict(one.attributes)) for one in recordings]


def test_a_folder_per_class(folder):
    expected = [("good", "good/a.wav", {}), ("worn", "worn/a.wav", {}), ("worn", "worn/b.wav", {})]
    assert described(read_folder(folder)) == expected


def test_a_flat_folder_is_one_class(folder, monkeypatch):
    monkeypatch.chdir(folder / "worn")
    assert described(read_folder(".")) == [("worn", "a.wav", {}), ("worn", "b.wav", {})]


def test_a_recording_in_an_unreadable_format_is_refused(folder):
    (folder / "worn/a.mp3").touch()  # The original of a.wav.
    assert len(read_folder(folder)) == 3
    (folder / "worn/c.mp3").touch()
    with pytest.raises(InputError, match=r"c\.mp3"):
        read_folder(folder)


def test_a_file_beside_the_class_folders_is_refused(folder):
    soundfile.write(folder / "stray.wav", NOISE, 8000)
    with pytest.raises(InputError, match=r"stray\.wav"):
        read_folder(folder)


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST.encode(),
        MANIFEST.replace(",", ";").replace("/", "\\").replace("\n", ";\r\n").encode("utf-8-sig"),
        MANIFEST.replace(",", "\t").encode("utf-16"),
        ("Pump n° 3\n\n" + MANIFEST.replace("file,label,c", "File Name, LABEL ,C") + ",,\n").encode("cp1252"),
        (MANIFEST.replace("worn/b.wav", "B.WAV").replace("good/", "./good/") + "worn/a.wav,01,low").encode(),
        None,
    ],
)
def test_ways_of_saving_the_manifest(folder, content):
    if content:
        (folder / "recordings.csv").write_bytes(content)
    else:
        book = openpyxl.Workbook()
        for line in MANIFEST.split():
            book.active.append(line.split(","))
        book.save(folder / "recordings.xlsx")
    assert described(read_folder(folder)) == [
        ("01", "worn/a.wav", {"condition": "low"}),
        ("01", "worn/b.wav", {"condition": "high"}),
        ("1.0", "good/a.wav", {"condition": "low"}),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MANIFEST + "worn/c.wav,01,low", r"row 5: there is no file 'worn/c\.wav'"),
        (MANIFEST.replace("good/a.wav,1.0,low\n", ""), r"no row for good/a\.wav"),
        (MANIFEST + "good/a.wav,01,low", "listed again"),
        (MANIFEST.replace("good/", ""), "could be"),
        (MANIFEST.replace("01,high", ",high"), "row 3: the label is blank"),
        (MANIFEST.replace("01,high", "01,1,5"), "more cells"),
        (MANIFEST.replace("01,low", "Worn,low").replace("01", "worn"), "one class"),
        (MANIFEST.replace("01,low", "01.,low"), "one class"),
        (MANIFEST.replace("file", "what"), "`file` column"),
        (MANIFEST.replace("condition", "sample_rate"), "'low' is not a clear sample rate"),
        ("file,sample_rate\nworn/a.wav,9000\nworn/b.wav\ngood/a.wav", "8000 Hz.*9000 Hz"),
    ],
)
def test_a_faulty_manifest_is_refused(folder, content, cause):
    (folder / "recordings.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_folder(folder)


def test_rows_give_rates_and_channels_and_one_file_is_one_take(tmp_path):
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, NOISE)
    rows = "file;label;Sample Rate;channel\na.npy;x;25,6 kHz;1\na.npy;x;25.600;2\nb.npy;y;;\n"
    (tmp_path / "recordings.csv").write_text(rows)
    recordings = read_folder(tmp_path, sample_rate=1000, channel=2)
    expected = [("a.npy:1", "a.npy", 25_600), ("a.npy:2", "a.npy", 25_600), ("b.npy", "", 1000)]
    assert [(one.name, one.take, one.sample_rate) for one in recordings] == expected
    np.testing.assert_array_equal([one.signal for one in recordings], NOISE.T[[0, 1, 1]].astype(np.float32))


def test_whole_numbers_saved_with_a_point(folder):
    (folder / "recordings.csv").write_text("file,repeat,load\ngood/a.wav,1.0,1.0\nworn/a.wav,,1.5\nworn/b.wav,2.0,2.0")
    assert read_folder(folder)[0].attributes == {"repeat": "1", "load": "1.0"}


def test_files_that_are_not_selected_are_not_opened(folder):
    (folder / "recordings.csv").write_text(MANIFEST)
    (folder / "worn/b.wav").write_bytes(b"damaged")
    assert [one.name for one in read_folder(folder, where={"Condition": ["LOW"]})] == ["worn/a.wav", "good/a.wav"]


def test_selection(folder):
    (folder / "recordings.csv").write_text(MANIFEST)
    recordings = read_folder(folder)
    assert select(recordings, {}) == recordings
    assert select(recordings, {"label": ["01"], "condition": ["high", "low"]}) == recordings[:2]
    for where, cause in [
        ({"speed": ["low"]}, "use condition, label"),
        ({"condition": ["low", "mid"]}, "'mid'; choose from high, low"),
        ({"condition": ["high"], "label": ["1.0"]}, "condition = high and label = 1.0"),
    ]:
        with pytest.raises(InputError, match=cause):
            select(recordings, where)
