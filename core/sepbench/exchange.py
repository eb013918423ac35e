"""The folders through which mixtures go to another program, and its estimates come back."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from sepbench.audio import audio_files
from sepbench.errors import InputError
from sepbench.records import digest

_MAX_STEM_BYTES = 200
_NUMBERED = re.compile(r"(.*?)[ _.-]+(?:s|src|source|est|estimate|out)?_?\d{1,2}", re.IGNORECASE)


def file_stem(scene: str) -> str:
    """A scene's name as a file name that stays in its folder and is no other scene's."""
    stem = re.sub(r'^[.\s-]|[\x00-\x1f\x7f/\\:*?"<>|%]', lambda match: f"%{ord(match[0]):02X}", scene)
    return stem if len(stem.encode()) <= _MAX_STEM_BYTES else f"{stem[:40]}-{digest(scene)}"


def find_estimates(folder: Path, scenes: Collection[str]) -> dict[str, list[Path]]:
    """Each scene's files: `SCENE/*.wav`, `SCENE_1.wav`, `s1/SCENE.wav`, or one multichannel `SCENE.wav`."""
    exact = {file_stem(scene): scene for scene in scenes}
    folded = {stem.casefold(): scene for stem, scene in exact.items()}
    found = defaultdict(list)
    files = audio_files(folder)
    for path in files:
        numbered = _NUMBERED.fullmatch(path.stem)
        stems = (path.relative_to(folder).parent.name, path.stem, numbered[1] if numbered else "")
        if scene := next(
            filter(None, (exact.get(stem) or folded.get(stem.casefold()) for stem in stems)), None
        ):
            found[scene].append(path)
    if not found:
        example = next(iter(exact))
        raise InputError(
            f"none of the {len(files)} audio files in {folder} is named after a scene. Expected, say, "
            f"{example}/1.wav and {example}/2.wav"
        )
    return dict(found)
