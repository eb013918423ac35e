"""Folders of recordings that suites draw on: TIMIT, LibriSpeech, or speech/, music/, events/ and rir/."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sepbench.audio import audio_files
from sepbench.errors import InputError
from sepbench.suites.folders import list_folder, subfolder

DATA = Path(__file__).resolve().parents[1] / "data"
_PARTS = ("speech", "music", "events", "rir", "hrtf")
_MAX_DEPTH = 8
_LABELLED_FILE = re.compile(r"([fm])[_-]([^_-]+)", re.IGNORECASE)
_TIMIT_SPEAKER = re.compile(r"([fm])[a-z]{3}\d", re.IGNORECASE)
_TIMIT_REGION = re.compile(r"dr\d", re.IGNORECASE)
_LIBRISPEECH_UTTERANCE = re.compile(r"(\d+)-\d+-\d+")
_WSJ_UTTERANCE = re.compile(r"(\d\w\w)[a-z]\d\w{3}")
_LIBRISPEECH_READER = re.compile(r"^(\d+) *\| *([FM]) *\|", re.MULTILINE)


@dataclass(frozen=True)
class Speaker:
    name: str
    sex: str  # "f", "m", or "" where the corpus does not say
    places: tuple[Path, ...]  # files, or folders that are listed only if the speaker is used

    @cached_property
    def clips(self) -> tuple[Path, ...]:
        clips = {
            path for place in self.places for path in (audio_files(place) if place.is_dir() else [place])
        }
        if not _TIMIT_REGION.fullmatch(self.places[0].parent.name):
            return tuple(sorted(clips))
        # All of TIMIT's speakers read the same SA sentences, and some copies hold each file in two formats.
        sentences = {path.name.partition(".")[0].lower(): path for path in sorted(clips)}
        return tuple(path for name, path in sentences.items() if name not in ("sa1", "sa2")) or tuple(
            sorted(clips)
        )


@dataclass(frozen=True)
class Corpus:
    """Each part is read on first use, and raises `InputError` if the corpus lacks it."""

    root: Path

    @cached_property
    def speakers(self) -> tuple[Speaker, ...]:
        folder = (subfolder(self.root, "speech") or self.root).absolute()
        places: dict[tuple[str, str], list[Path]] = defaultdict(list)
        for name, sex, place in _find_speakers(folder, _librispeech_sexes(folder)):
            places[name, sex].append(place)
        if not places:
            raise InputError(
                f"{self.root} holds no speech: expected SPEAKER/1.wav, SPEAKER_1.wav, TIMIT or LibriSpeech"
            )
        return tuple(Speaker(name, sex, tuple(paths)) for (name, sex), paths in sorted(places.items()))

    @cached_property
    def songs(self) -> dict[str, tuple[Path, ...]]:
        """Time-aligned stems by song, from `music/SONG_STEM.wav` or `music/SONG/STEM.wav`."""
        stems = {
            song: tuple(path for path in paths if not re.search(r"(^|_)mix(ture)?$", path.stem.lower()))
            for song, paths in self._grouped("music", "SONG_STEM.wav").items()
        }
        return {song: paths for song, paths in stems.items() if paths}

    @cached_property
    def events(self) -> dict[str, tuple[Path, ...]]:
        """Recordings by class, from `events/CLASS_N.wav` or `events/CLASS/N.wav`."""
        return self._grouped("events", "CLASS_N.wav")

    @property
    def responses(self) -> Path | None:
        """The folder of measured impulse responses, if there is one."""
        return subfolder(self.root, "rir")

    def _grouped(self, part: str, example: str) -> dict[str, tuple[Path, ...]]:
        folder = self.root if self.root.resolve().name.lower() == part else subfolder(self.root, part)
        groups: dict[str, list[Path]] = defaultdict(list)
        for path in audio_files(folder) if folder else ():
            by_name = path.stem.rpartition("_")[0] or path.stem
            groups[by_name if path.parent == folder else path.parent.name].append(path)
        if not groups:
            raise InputError(f"{self.root} holds no {part}: expected files such as {part}/{example}")
        return {name: tuple(paths) for name, paths in sorted(groups.items())}


STARTER = Corpus(DATA)


def speakers_named(mixture: str) -> tuple[str, ...]:
    """The speakers in a mixture's name, where it joins LibriSpeech's or WSJ0's utterance ids."""
    parts = mixture.split("_")
    matches = (_LIBRISPEECH_UTTERANCE.fullmatch(part) or _WSJ_UTTERANCE.fullmatch(part) for part in parts)
    speakers = tuple(match[1] for match in matches if match)
    return speakers if len(speakers) > 1 else ()


def _find_speakers(folder: Path, sexes: dict[str, str], depth: int = 0) -> Iterator[tuple[str, str, Path]]:
    """Each speaker's name and sex, with a file or a folder of theirs."""
    name = folder.name
    if _TIMIT_REGION.fullmatch(folder.parent.name) and (timit := _TIMIT_SPEAKER.fullmatch(name)):
        yield name.lower(), timit[1].lower(), folder
        return
    listing = list_folder(folder)
    if depth and name.isdigit() and listing.folders and all(part.name.isdigit() for part in listing.folders):
        yield name, sexes.get(name, ""), folder  # LibriSpeech: READER/CHAPTER/
        return
    for path in listing.audio:
        if labelled := _LABELLED_FILE.match(path.stem):
            yield f"{labelled[1].lower()}_{labelled[2]}", labelled[1].lower(), path
        else:
            by_folder = depth and not _LIBRISPEECH_UTTERANCE.fullmatch(path.stem)
            speaker = name if by_folder else re.split("[_-]", path.stem)[0]
            yield speaker, sexes.get(speaker, ""), path
    for part in listing.folders:
        if depth < _MAX_DEPTH and (depth or part.name.lower() not in _PARTS):
            yield from _find_speakers(part, sexes, depth + 1)


def _librispeech_sexes(folder: Path) -> dict[str, str]:
    for place in (folder, folder / "LibriSpeech", folder.resolve().parent):
        if (readers := place / "SPEAKERS.TXT").is_file():
            table = readers.read_text("utf-8", errors="replace")
            return {reader: sex.lower() for reader, sex in _LIBRISPEECH_READER.findall(table)}
    return {}
