"""Finding files that end early. libsndfile reads most of them short, without an error."""

import os
import re
from typing import BinaryIO, Literal

import soundfile

# What programs that write to a pipe put in place of a length: ffmpeg, sox and arecord.
_UNKNOWN_SIZES = {0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000}
_LONGEST_OGG_PAGE = 65_307
_MAX_CHUNKS = 10_000


def truncation(file: BinaryIO, sound: soundfile.SoundFile) -> str | None:
    """How `file`, which `sound` has parsed, falls short of what its header promises."""
    match sound.format:
        case "WAV" | "WAVEX" | "RF64" | "AIFF":
            return _short_chunk(file)
        case "NIST":
            count = re.search(rb"sample_count -i (\d+)", _read(file, 0, 1024))
            return missing_samples(int(count[1]), sound.frames) if count else None
        case "OGG":
            return None if _ends_ogg_stream(file) else "its last Ogg page is missing or incomplete"
    return None  # FLAC and MP3 keep the length from their header, so a short read shows


def missing_samples(promised: int, held: int) -> str | None:
    return f"its header promises {promised} samples, and it holds {held}" if held < promised else None


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    return os.pread(file.fileno(), size, offset)  # leaves the position, which libsndfile shares, alone


def _size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _short_chunk(file: BinaryIO) -> str | None:
    """WAV and AIFF are both rows of chunks: a name, a size, and a body padded to an even length."""
    order: Literal["big", "little"] = "big" if _read(file, 0, 4) in (b"RIFX", b"FORM") else "little"
    offset, long_size = 12, None
    for _ in range(_MAX_CHUNKS):
        header = _read(file, offset, 8)
        name, size, offset = header[:4], int.from_bytes(header[4:], order), offset + 8
        if len(header) < 8:
            return "it ends inside its header" if header else None
        if name == b"ds64":
            long_size = int.from_bytes(_read(file, offset + 8, 8), order)
        if name in (b"data", b"SSND"):
            promised, held = (long_size or 0) if size in _UNKNOWN_SIZES else size, _size(file) - offset
            if held < promised:
                return f"its header promises {promised} bytes of audio, and it holds {held}"
            break
        offset += size + size % 2
    return None


def _ends_ogg_stream(file: BinaryIO) -> bool:
    tail = _read(file, max(0, _size(file) - _LONGEST_OGG_PAGE), _LONGEST_OGG_PAGE)
    for page in re.finditer(rb"OggS\x00[\x04-\x07].{20}(.)", tail, re.DOTALL):  # flagged as the last
        n_segments = page[1][0]
        if page.end() + n_segments + sum(tail[page.end() :][:n_segments]) <= len(tail):
            return True
    return False
