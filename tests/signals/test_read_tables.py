import datetime
from unittest.mock import Mock

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxfault.errors import InputError
from jaxfault.signals.readers import bulk, delimited, read_file, read_signal

RATE = 25_600
VALUES = np.random.default_rng(0).normal(size=600).round(5)


@pytest.fixture(params=["by cell", "by Arrow", "in place"], autouse=True)
def parser(request, monkeypatch):
    """Small and large files take different parsers, which must agree."""
    monkeypatch.setattr(bulk, "_FEWEST_FOR_CASTING", 0 if request.param == "in place" else np.inf)
    if request.param != "by cell":
        monkeypatch.setattr(delimited, "_SMALL_BYTES", 0)
        monkeypatch.setattr(delimited, "HEAD_BYTES", 4000)
        monkeypatch.setattr(bulk, "_STRETCH_BYTES", 1000)


def lines(form="{t:.7f},{x:.5f}", *, rate=RATE):
    start = datetime.datetime(2024, 3, 1, 23, 59, 59, 990000)
    return [
        form.format(i=i, t=i / rate, ms=1e3 * i / rate, x=x, clock=start + datetime.timedelta(seconds=i / rate))
        for i, x in enumerate(VALUES)
    ]


def table(header="time,accel", form="{t:.7f},{x:.5f}", *, rate=RATE):
    return "\n".join([*filter(None, [header]), *lines(form, rate=rate)]) + "\n"


def saved(folder, content, name="run.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def with_row(index, row, header="time,accel", form="{t:.7f},{x:.5f}"):
    rows = lines(form)
    rows[index : index + 1] = row
    return "\n".join([header, *rows]) + "\n"


CLEAN = table()
SAME = {
    "clean": CLEAN,
    "no header": table(""),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": table("time,accel", '"{t:.7f}";"{x}"').replace(".", ",").replace(";", ","),
    "CRLF and signs": table("time,accel\r", "{t:.7e},{x:+.5f}\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing tab": CLEAN.replace(",", "\t").replace("\n", "\t\r\n"),
    "aligned": table("  Time (ms)   Accel (g)", "  {ms:12.5f}  {x:15.7e} \r"),
    "blanks and decimal commas": table("time accel", "{t:.7f} {x}").replace(".", ","),
    "numpy comment": table("# time accel", "{t:.7f} {x}"),
    "titles": 'Pump 3, 6" line\nDate,2024-03-01\nGain,1.5\n\n' + CLEAN,
    "settings table": "channels,gain\n1,2.5\n\n" + CLEAN,
    "unit row": table("time,accel\nms,m/s^2", "{ms:.4f},{x}"),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "empty rows": with_row(9, [",", "  ", lines()[9]]) + ",\n,\n",
    "footer": CLEAN + "\nMean,0.01\nEnd of data\n",
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": table("time,m/s²").encode("utf-16"),
    "UTF-16 BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": table("Zeit [µs],Accel [m/s²]", "{ms:.4f}e3,{x}").encode("cp1252"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "index and time": table(",time,accel", "{i},{t:.7f},{x}"),
    "time last": table("accel,t", "{x},{t:.7f}"),
    "text column": table("sensor,time,accel", "DE,{t:.7f},{x}"),
    "numbered columns": table("0,1"),
    "one numbered column": table("Sample rate;25600\n0", "{x:.9f}"),
    "ISO timestamps": table("stamp,accel", "{clock:%Y-%m-%dT%H:%M:%S.%f},{x}"),
    "local timestamps": table("when;accel", "{clock:%d.%m.%Y %H:%M:%S,%f};{x}"),
    "month names": table("when,accel", "{clock:%d %b %Y %H:%M:%S.%f},{x}"),
    "BOM and no header": table("").encode("utf-8-sig"),
    "date and time": table("Date,Time,accel", "{clock:%m/%d/%Y},{clock:%I:%M:%S.%f %p},{x}"),
    "rate in kHz": table("Sample rate: 25.6 kHz\naccel", "{x}"),
    "rate with a comma": table("Abtastrate: 25,6 kHz\naccel", "{x}").replace(".", ","),
    "rate among blanks": table("Sample rate (kHz): 25.6\nn accel", "{i} {x}"),
    "rate grouped": table("Sampling Frequency = 25,600 Hz\nn,accel", "{i},{x}"),
    "rate in a cell": table("Sample Rate (Hz),25600\nindex,accel", "{i},{x}"),
    "rate in a column": table("accel,sample_rate", "{x},25600"),
    "rate and bare times": table("fs=25600\ntime,accel", "{ms:.5f},{x}"),
    "step": table("# dt = 3.90625e-05", "{x}"),
    "rounded step and time": table("Delta_X\t0.000039\nX_Value\taccel\tComment", "{t:.6f}\t{x}"),
    "sideways": "fs=25600\n" + ",".join(lines("{x}")),
}


@pytest.mark.parametrize("form", SAME)
def test_ways_of_saving_give_the_same_recording(tmp_path, form):
    recording = read_signal(saved(tmp_path, SAME[form], "RUN.CSV"))
    assert recording.sample_rate == RATE
    np.testing.assert_array_equal(recording.signal, VALUES.astype(np.float32))


REFUSED = {
    "NaN": (with_row(40, [f"{40 / RATE:.7f},NaN"]), "'accel' has a gap at row 42"),
    "empty cell": (with_row(40, ["", f"{40 / RATE:.7f},"]), "gap at row 43"),
    "stray byte": (with_row(400, [f"{400 / RATE:.7f},1µ"]).encode("cp1252"), "gap at row 402"),
    "cell moved down": (with_row(400, [f"{400 / RATE:.7f}", f"0.5,{401 / RATE:.7f},0.5"]), "row 402 has 1 of 2"),
    "error in the first row": (with_row(0, ["0.0,#DIV/0!"]), "gap at row 2"),
    "missing from one column": (with_row(40, ['""'], "fs=1000\naccel", "{x}"), "gap at row 43"),
    "lost row": (with_row(300, []), "uneven.*row 302"),
    "lost row at the resolution": (table(rate=10_000).replace(lines(rate=10_000)[9] + "\n", ""), "uneven.*row 11"),
    "repeated row": (with_row(300, [lines()[300]] * 2), "uneven.*row 303"),
    "lost index": (with_row(300, [], "n,accel", "{i},{x}"), "uneven.*row 302"),
    "two tables": (CLEAN + CLEAN, "row 602 has text"),
    "cut row": (CLEAN[: CLEAN.rindex(",")], "row 601"),
    "cut number": (table(form="{t:.7f},{x:.7e}")[:-6], "truncated in row 601"),
    "extra cell": (with_row(300, [lines()[300] + ",5"]), "row 302 has more cells"),
    "dead channel": (table("time,accel,tach", "{t},,{x}"), "2 channels"),
    "conflict in any unit": ("fs=20000\n" + table(form="{ms:.5f},{x}"), "20000 Hz.*25600 Hz"),
    "flat": (table(form="{t:.7f},2.5"), "flat"),
    "header only": ("time,accel\n", "no rows of numbers"),
    "empty": ("", "empty"),
    "only time": (table("time", "{t}"), "no signal"),
    "no rate": (table("accel", "{x}"), "--sample-rate"),
    "time without a unit": (table(form="{ms:.5f},{x}"), "--sample-rate"),
    "shaft rate": (table("rate: 1500\nFS: 500 mV\naccel", "{x}"), "--sample-rate"),
    "conflict": ("Sample rate: 20 kHz\n" + CLEAN, "20000 Hz.*25600 Hz"),
    "spectrum": (table("Frequency (Hz),level", "{i},{x}"), "spectrum"),
    "one number or two": ("12,5\n13,25\n11,75\n12,125\n11,5\n10,5\n", "decimal comma"),
    "commas for both": (CLEAN.replace(".", ","), "commas both"),
    "thousands": ("a;b\n" + "1.234;987\n-2.345;-654\n845;1.002\n" * 9, "thousands"),
    "binary": (bytes(range(256)) * 9, "not text|no rows"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_faults_are_refused_by_name(tmp_path, fault):
    content, cause = REFUSED[fault]
    with pytest.raises(InputError, match=rf"run\.csv: .*({cause})"):
        read_signal(saved(tmp_path, content))


def test_a_bad_channel_does_not_block_a_good_one(tmp_path):
    path = saved(tmp_path, with_row(5, [f"{5 / RATE},{VALUES[5]},ERR,0"], "t,Good (g),bad,dead", "{t},{x},{x},0"))
    for choice in ("Good (g)", "GOOD", "1", 1):
        np.testing.assert_array_equal(read_signal(path, channel=choice).signal, VALUES.astype(np.float32))
    for choice, cause in [(None, r"Good \(g\), bad, dead"), ("bad", "row 7"), (3, "flat"), ("0", "no channel")]:
        with pytest.raises(InputError, match=cause):
            read_signal(path, channel=choice)


def test_the_chosen_column_keeps_its_number_and_its_gaps(tmp_path):
    path = saved(tmp_path, table("", "{i},{x}e1,{x},{x}e2"))
    np.testing.assert_array_equal(read_signal(path, sample_rate=RATE, channel=2).signal, VALUES.astype(np.float32))
    assert read_file(path, channel="2").channel().name == "2"
    with pytest.raises(InputError, match="'b' has a gap at row 502"):
        read_signal(saved(tmp_path, with_row(500, ["1.5,"], "a,b", "{x},{x}")), sample_rate=RATE, channel="b")


def test_a_large_regular_table_is_not_read_cell_by_cell(tmp_path, monkeypatch):
    monkeypatch.delattr(delimited, "read_rows")
    for form in ("{x},{x}", "{x};{x};\r", "  {x:9.5f}  {x:9.5f} ", "{x}\n"):
        file = read_file(saved(tmp_path, "Pump\n" + table("", form) * 40 + "\nEnd\n"))
        np.testing.assert_array_equal(file.channels[-1].signal(), np.tile(VALUES, 40).astype(np.float32))


@pytest.mark.parametrize("form", ["clean", "CRLF and signs", "aligned", "text column"])
def test_bare_numbers_are_not_copied_by_arrows_reader(tmp_path, monkeypatch, form):
    monkeypatch.setattr(bulk, "_FEWEST_FOR_CASTING", 0)
    monkeypatch.setattr(bulk.csv, "read_csv", reader := Mock(wraps=bulk.csv.read_csv))
    np.testing.assert_array_equal(read_signal(saved(tmp_path, SAME[form])).signal, VALUES.astype(np.float32))
    assert reader.call_count <= 1  # The last stretch may stop short of a line end.


def test_a_given_rate_is_checked_within_the_rounding_of_the_times(tmp_path):
    path = saved(tmp_path, table(form="{t:.5f},{x}", rate=48_828.125))
    assert read_signal(path, sample_rate=48_828.125).sample_rate == 48_828.125
    with pytest.raises(InputError, match="48000 Hz"):
        read_signal(path, sample_rate=48_000)


def test_two_columns_of_counts_are_not_one_decimal(tmp_path):
    file = read_file(saved(tmp_path, "x,y\n" + "512,498\n530,476\n501,520\n" * 9))
    assert [channel.signal()[0] for channel in file.channels] == [512, 498]


def test_rounded_times_give_the_rate(tmp_path):
    @given(
        rate=st.sampled_from([1000, 5120, 10_000, 12_000, 12_800, 20_000, 25_600, 44_100, 51_200, 96_000]),
        form=st.sampled_from(["{t:.6f}", "{t:.5f}", "{t:.9f}", "{t:g}", "{t:.4e}", "{t}"]),
        separator=st.sampled_from([",", ";", "\t", "  ", " | "]),
    )
    def check(rate, form, separator):
        recording = read_signal(saved(tmp_path, table(f"t{separator}x", f"{form}{separator}{{x}}", rate=rate)))
        assert recording.sample_rate == rate
        np.testing.assert_array_equal(recording.signal, VALUES.astype(np.float32))

    check()


def test_any_text_is_read_or_refused_for_a_stated_cause(tmp_path):
    @given(st.text(alphabet='019.,;-e \t\n"#:x', max_size=200))
    def check(text):
        try:
            assert read_file(saved(tmp_path, text)).channels
        except InputError as error:
            assert error.__cause__ is None

    check()


def test_a_workbook_with_a_title_and_a_sheet_of_settings(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Sample rate (kHz)", 25.6])
    sheet = book.create_sheet("data")
    for row in [["Pump 3"], [], [None, "accel", "other"], *([None, x, None if x == VALUES[3] else x] for x in VALUES)]:
        sheet.append(row)
    book.save(tmp_path / "run.xlsx")
    recording = read_signal(tmp_path / "run.xlsx", channel="accel")
    assert recording.sample_rate == RATE
    np.testing.assert_array_equal(recording.signal, VALUES.astype(np.float32))
    with pytest.raises(InputError, match="row 7"):
        read_signal(tmp_path / "run.xlsx", channel="other")
