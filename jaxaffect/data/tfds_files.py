"""One TFDS data set in a folder, written shard by shard and without TensorFlow, here or by Apache Beam."""

import contextlib
import functools
import io
import shlex
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.errors import UserError

Encode = Callable[[Any], dict[str, Any]]


def beam_runner(flags: str) -> dict[str, Any]:
    """TFDS's settings for a pipeline with these flags."""
    try:
        from apache_beam.options.pipeline_options import PipelineOptions
        from apache_beam.runners import create_runner
    except ImportError as error:
        raise UserError("--beam needs Apache Beam. In jaxaffect's folder, run: pip install '.[beam]'") from error
    try:
        options = PipelineOptions(shlex.split(flags))
        runner = create_runner(options.get_all_options()["runner"] or "FnApiRunner")
    except ValueError as error:
        raise UserError(f"--beam: {error}") from error
    return {"beam_runner": runner, "beam_options": options}


def write_tfds(
    path: Path,
    features: dict[str, Any],
    splits: Mapping[str, Sequence[Any]],
    encode: Encode,
    shard_size: int,
    *,
    version: int,
    runner: Mapping[str, Any],
) -> None:
    import tensorflow_datasets as tfds

    shards = {
        name: [items[start : start + shard_size] for start in range(0, len(items), shard_size)]
        for name, items in splits.items()
    }

    class Jaxaffect(tfds.core.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
        VERSION = tfds.core.Version(f"{version}.0.0")

        def _info(self) -> Any:
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
            return {name: [functools.partial(_encoded, encode, shard) for shard in shards[name]] for name in shards}

    # TFDS writes under NAME/VERSION, and the data set is moved up from there.
    path.mkdir()
    builder = Jaxaffect(data_dir=path / "tfds", file_format="array_record")
    with contextlib.redirect_stdout(io.StringIO()):  # TFDS announces its work on stdout, which is for results.
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False, **runner))
    if runner:  # With Beam, TFDS sorts the shards' lengths by their numbers as text, so that 10 comes before 2.
        infos = [info.replace(shard_lengths=list(map(len, shards[n]))) for n, info in builder.info.splits.items()]
        builder.info.set_splits(tfds.core.SplitDict(infos))
        builder.info.write_to_directory(builder.data_dir)
    for file in Path(builder.data_dir).iterdir():
        file.rename(path / file.name)
    shutil.rmtree(path / "tfds")


def open_tfds(path: Path, split: str) -> Any:
    import grain
    import tensorflow_datasets as tfds

    return grain.MapDataset.source(tfds.builder_from_directory(path).as_data_source(split))


def _encoded(encode: Encode, items: Sequence[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    return enumerate(map(encode, items))
