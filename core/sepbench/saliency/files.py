"""Saliency on files: class folders in, and curves out as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sepbench.arrays import Real, as_sample_rate, require_finite
from sepbench.audio import audio_files, audio_info, read_audio
from sepbench.errors import InputError
from sepbench.saliency.frames import as_clip
from sepbench.saliency.model import Block, Curve, Model


def class_folders(folder: Path) -> dict[str, list[Path]]:
    """The audio files in each folder of `folder`, by that folder's name."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    parts = [part for part in sorted(folder.iterdir()) if part.is_dir()]
    classes = {part.name: audio_files(part) for part in parts if not part.name.startswith((".", "__MACOSX"))}
    if not classes:
        raise InputError(f"{folder} must hold a folder for each class, such as {folder / 'speech'}")
    for name, paths in classes.items():
        if not paths:
            raise InputError(f"{folder / name} holds no audio files. Add some, or remove the folder")
    return classes


def read_classes(classes: Mapping[str, Sequence[Path]]) -> dict[str, Iterator[Real]]:
    """Each class's files as mono clips at 16 kHz, read when they are needed."""
    return {name: map(_read_clip, paths) for name, paths in classes.items()}


def scan_file(model: Model, path: Path, attend: str | None = None) -> Iterator[Block]:
    """The curve of a recording, of which only a minute is in memory at a time."""

    def read(start: int, stop: int) -> Real:
        samples = read_audio(path, start, stop).samples
        require_finite(samples, f"{path}, from sample {start},")
        return samples

    return model.scan(read, audio_info(path).n_samples, _checked_rate(path), attend)


def write_csv(path: Path, curves: Iterable[Curve]) -> None:
    with path.open("w", encoding="ascii") as file:
        file.write("seconds,saliency\n")
        for seconds, values in curves:
            file.writelines(map("{:.3f},{:.6g}\n".format, seconds.tolist(), values.tolist()))


def _read_clip(path: Path) -> Real:
    return as_clip(read_audio(path).samples, _checked_rate(path), str(path))


def _checked_rate(path: Path) -> int:
    info = audio_info(path)
    if not info.n_samples:
        raise InputError(f"{path} holds no samples")
    try:
        return as_sample_rate(info.sample_rate)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
