import tracemalloc

import h5py
import nptdms
import numpy as np
import pyarrow as pa
import pytest
import pyuff
import scipy.io
import soundfile
from pyarrow import parquet

from jaxfault.errors import InputError
from jaxfault.signals.readers import files, find_recordings, read_file, read_signal

RATE = 12_000
VALUES = np.random.default_rng(0).uniform(-0.9, 0.9, 3000)
TIMES = np.arange(len(VALUES)) / RATE


def write_matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in {"run/accel": VALUES[None], "run/setup/Fs": [[float(RATE)]]}.items():
            file.create_dataset(name, data=value).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path, rates=(RATE,)):
    with nptdms.TdmsWriter(path) as writer:
        channels = [nptdms.ChannelObject("run", f"ai{n}", VALUES, {"wf_increment": 1 / r}) for n, r in enumerate(rates)]
        writer.write_segment(channels)


def write_uff(path, *, binary=0, function=1):
    record = pyuff.prepare_58(
        binary=binary, func_type=function, id1="accel", rsp_node=1, rsp_dir=3, ref_node=1, ref_dir=3, data=VALUES,
        x=TIMES, abscissa_spacing=1, abscissa_spec_data_type=17, ordinate_spec_data_type=12, orddenom_spec_data_type=0,
    )  # fmt: skip
    pyuff.UFF(str(path)).write_datasets(record, mode="add")


STAMPS = np.datetime64("2024-03-01T12:00", "ns") + (TIMES * 1e9).astype("timedelta64[ns]")
WRITERS = {
    "float.wav": lambda path: soundfile.write(path, VALUES, RATE, "FLOAT"),
    "pcm.wav": lambda path: soundfile.write(path, VALUES, RATE, "PCM_24"),
    "long.wav": lambda path: soundfile.write(path, VALUES, RATE, "PCM_32", format="RF64"),
    "run.flac": lambda path: soundfile.write(path, VALUES, RATE, "PCM_24"),
    "nested.mat": lambda path: scipy.io.savemat(path, {"run": {"x": VALUES, "rate": 25, "setup": {"fs": RATE}}}),
    "timed.mat": lambda path: scipy.io.savemat(path, {"data": np.column_stack([TIMES, VALUES])}),
    "v73.mat": write_matlab_73,
    "timed.npy": lambda path: np.save(path, np.stack([TIMES, VALUES])),
    "record.npy": lambda path: np.save(path, np.rec.fromarrays([STAMPS, VALUES], names="when,accel")),
    "run.npz": lambda path: np.savez(path, time_signal=VALUES, dt=1 / RATE, rpm=1500),
    "single.npz": lambda path: np.savez(path, x=VALUES, t=(TIMES + 20).astype(np.float32)),
    "run.tdms": write_tdms,
    "text.uff": write_uff,
    "binary.uff": lambda path: write_uff(path, binary=1),
    "stamps.parquet": lambda path: parquet.write_table(pa.table({"when": STAMPS, "accel": VALUES}), path),
    "noted.parquet": lambda path: parquet.write_table(pa.table({"x": VALUES}, metadata={"fs": "12000"}), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_signal_and_its_rate(tmp_path, name):
    WRITERS[name](tmp_path / name)
    recording = read_signal(tmp_path / name)
    assert recording.sample_rate == RATE
    np.testing.assert_allclose(recording.signal, VALUES, atol=1e-6)
    with pytest.raises(InputError, match="12100 Hz by the rate given"):
        read_signal(tmp_path / name, sample_rate=12_100)


@pytest.mark.parametrize("kept", [0.001, 0.6, 0.97])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}: .*truncated"):
        read_signal(path)


def test_channels_keep_their_own_rates(tmp_path):
    write_tdms(tmp_path / "run.tdms", rates=(RATE, 500))
    scipy.io.savemat(tmp_path / "run.mat", {"a": {"x": VALUES, "fs": RATE}, "b": {"x": VALUES, "fs": 500}, "c": VALUES})
    assert [channel.sample_rate for channel in read_file(tmp_path / "run.tdms").channels] == [RATE, 500]
    assert [channel.sample_rate for channel in read_file(tmp_path / "run.mat").channels] == [RATE, 500, None]
    assert read_file(tmp_path / "run.mat").sample_rate is None


def test_spectra_pickles_and_matrices_of_recordings_are_refused(tmp_path):
    write_uff(tmp_path / "frf.uff", function=4)
    np.save(tmp_path / "objects.npy", np.array([{"x": 1}]))
    np.save(tmp_path / "many.npy", np.zeros((400, 300)))
    for name, cause in {"frf.uff": "no time response", "objects.npy": "pickled", "many.npy": "400 x 300"}.items():
        with pytest.raises(InputError, match=cause):
            read_file(tmp_path / name)


@pytest.mark.parametrize("stored", [VALUES + 1e9, (VALUES * 100).astype(np.int64) + 2**31])
def test_a_large_offset_does_not_cost_precision(tmp_path, stored):
    np.save(tmp_path / "run.npy", stored)
    np.testing.assert_allclose(
        read_signal(tmp_path / "run.npy", sample_rate=RATE).signal, stored - stored.mean(), 1e-5, 1e-5
    )
    assert read_file(tmp_path / "run.npy").channel().levels.rms == pytest.approx(stored.mean())


def test_only_the_chosen_channel_of_a_wav_is_held(tmp_path):
    sound = np.random.default_rng(0).integers(-999, 999, (2_000_000, 4), dtype=np.int16)
    soundfile.write(tmp_path / "run.wav", sound, RATE)
    tracemalloc.start()
    signal = read_signal(tmp_path / "run.wav", channel=3).signal
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(signal, sound[:, 2] / 32768)
    assert peak < 1.5 * signal.nbytes


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2_100_000_000)
    WRITERS["pcm.wav"](tmp_path / "long.wav")
    monkeypatch.setattr(files, "MAX_SAMPLES", 1000)
    for name in ("huge.csv", "long.wav"):
        with pytest.raises(InputError, match="past the limit"):
            read_file(tmp_path / name)


def test_finding_recordings_passes_over_everything_else(tmp_path):
    wanted = ["a/1.WAV", "a/deep/2.txt", "b/notes_bearing.wav"]
    others = ["README.txt", "a/Notes.TXT", "a/._1.wav", ".git/x.csv", "b/~$x.xlsx", "Recordings.csv", "b/photo.jpg"]
    for name in others + wanted[::-1]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert find_recordings(tmp_path) == [tmp_path / name for name in wanted]


@pytest.mark.parametrize(
    ("name", "channels", "samples", "rate", "first", "rms"),
    [
        ("cwru-174.mat", ["X173_DE_time", "X173_FE_time"], 63_788, None, 0.181957, 0.182089),
        ("mfpt-inner-race.mat", ["bearing.gs"], 146_484, 48_828, -0.176256, 1.81454),
        ("hit-inner-race.mat", ["z10_1"], 262_144, None, -0.007933, 0.0194219),
        ("uestc-healthy.mat", ["Data"], 262_144, 20_000, 0.00760428, 0.00753741),
        ("phm2009.txt", ["1", "2", "3"], 6000, None, 0.018463, 0.0220987),
        ("spectraquest.csv", ["a1", "a2", "a3", "a4"], 5999, None, 4.63671, 5.72643),
    ],
)
def test_files_as_their_owners_saved_them(real_data, name, channels, samples, rate, first, rms):
    file = read_file(real_data / "formats" / name)
    assert ([channel.name for channel in file.channels], file.sample_rate) == (channels, rate)
    channel = file.channels[0]
    assert (channel.samples, channel.signal()[0], channel.levels.rms) == pytest.approx((samples, first, rms), rel=1e-5)


def test_a_file_of_features_has_no_signal(real_data):
    with pytest.raises(InputError, match="no signal"):
        read_file(real_data / "formats" / "uconn-pca-features.mat")
