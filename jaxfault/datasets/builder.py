"""The tensorflow-datasets builder that turns a public set's downloads into the cache's files, without TensorFlow."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow_datasets as tfds

from jaxfault.datasets.download import download_files
from jaxfault.datasets.public import PublicSet
from jaxfault.errors import InputError

TEXTS = ("name", "label", "take", "attributes")


def prepare(public: PublicSet, *, scratch: Path, checked: Path) -> Path:
    """Download and check a set, and return a folder in `scratch` with a file for each channel.

    Files that match their checksum wait in `checked`, so that the next try goes on where a failed one stopped.
    """
    tfds.disable_progress_bar()
    builder = JaxfaultRecordings(public, scratch=scratch, checked=checked)
    with redirect_stdout(io.StringIO()):  # It reports there, where results belong.
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False, num_shards=1))
    if sum(split.num_examples for split in builder.info.splits.values()) != public.recording_count:
        raise InputError(f"the download of {public.name} lacks some recordings; try again later, or {public.by_hand}")
    ready = scratch / "ready"
    ready.mkdir()
    for channel in public.channels:
        (shard,) = builder.info.splits[channel].filepaths
        Path(shard).rename(ready / f"{channel}.parquet")
    return ready


class JaxfaultRecordings(tfds.core.GeneratorBasedBuilder):
    """Any `PublicSet`. Each channel is a split, so that a study reads only those that it uses."""

    VERSION = tfds.core.Version("1.0.0")

    def __init__(self, public: PublicSet, *, scratch: Path, checked: Path) -> None:
        self.public, self.files, self.checked = public, scratch / "files", checked
        super().__init__(data_dir=scratch, file_format="parquet")

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.public.summary,
            citation=self.public.citation,
            license=self.public.licence,
            features=tfds.features.FeaturesDict(
                {
                    "signal": tfds.features.Tensor(shape=(None,), dtype=np.float32, encoding="bytes"),
                    **{name: tfds.features.Text() for name in TEXTS},
                }
            ),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        download_files(self.public, dl_manager, into=self.files, checked=self.checked)
        return {channel: self._generate_examples(channel) for channel in self.public.channels}

    def _generate_examples(self, channel: str) -> Iterator[tuple[int, dict[str, Any]]]:
        try:
            for place, recording in enumerate(self.public.scan(self.files, [channel], True)):
                texts = recording.name, recording.label, recording.take, json.dumps(recording.attributes)
                yield place, {"signal": recording.signal, **dict(zip(TEXTS, texts, strict=True))}
        except InputError as error:
            cause = str(error).replace(str(self.files), "").lstrip("/\\: ").rpartition(";")[0]
            raise InputError(
                f"what was downloaded is not {self.public.name} ({cause}); try again later, or {self.public.by_hand}"
            ) from error

    def _example_writer(self) -> ColumnWriter:
        return ColumnWriter(self.info.features)


class ColumnWriter:
    """Writes plain Parquet columns in place of serialised examples, which only tensorflow-datasets could read."""

    def __init__(self, features: tfds.features.FeaturesDict) -> None:
        self.features = features

    def write(self, path: Path, examples: Iterable[tuple[int, bytes]]) -> None:
        schema = pa.schema({"signal": pa.large_binary(), **{name: pa.string() for name in TEXTS}})
        rows = (self.features.deserialize_example_np(example) for _, example in examples)
        table = pa.Table.from_pylist([{**row, "signal": row["signal"].astype("<f4").tobytes()} for row in rows], schema)
        pq.write_table(table, str(path), use_dictionary=False, write_statistics=False, write_page_checksum=True)
