"""How long a file really is. libsndfile reads most truncated files short, without an error."""

import mmap
import re
from typing import BinaryIO, Literal

import soundfile

# What programs that write to a pipe put in place of a length: ffmpeg, sox and arecord.
_UNKNOWN_SIZES = {0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000}
_LONGEST_OGG_PAGE = 65_307
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


class Incomplete(Exception):
    """A file cannot be read to its end. The message continues a sentence that starts with its name."""


def require_held(promised: int, held: int, unit: str = "samples") -> None:
    if held < promised:
        raise Incomplete(f"is truncated: its header promises {promised} {unit}, and it holds {held}")


def whole_length(file: BinaryIO, sound: soundfile.SoundFile) -> int:
    """The samples in each channel of `file`, which `sound` has parsed. Raises `Incomplete`."""
    length: int = sound.frames
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if sound.format in ("WAV", "WAVEX", "RF64", "AIFF"):
            _check_chunks(content)
        elif sound.format == "OGG":
            _check_last_page(content[-_LONGEST_OGG_PAGE:])
        elif sound.format == "NIST" and (count := re.search(rb"sample_count -i (\d+)", content[:1024])):
            require_held(int(count[1]), length)
            return int(count[1])
        elif sound.subtype == "MPEG_LAYER_III":
            return _mp3_length(content, sound.samplerate, length)
    return length  # FLAC's decoder reports a missing end itself


def _check_chunks(content: mmap.mmap) -> None:
    """WAV and AIFF are both rows of chunks: a name, a size, and a body padded to an even length."""
    order: Literal["big", "little"] = "big" if content[:4] in (b"RIFX", b"FORM") else "little"
    offset, long_size = 12, 0
    while header := content[offset : offset + 8]:
        if len(header) < 8:
            raise Incomplete("is truncated: it ends inside its header")
        name, size, offset = header[:4], int.from_bytes(header[4:], order), offset + 8
        if name == b"ds64":
            long_size = int.from_bytes(content[offset + 8 : offset + 16], order)
        if name in (b"data", b"SSND"):
            require_held(long_size if size in _UNKNOWN_SIZES else size, len(content) - offset, "bytes")
            return
        offset += size + size % 2


def _check_last_page(tail: bytes) -> None:
    for page in re.finditer(rb"OggS\x00[\x04-\x07].{20}(.)", tail, re.DOTALL):  # flagged as the last
        n_segments = page[1][0]
        if page.end() + n_segments + sum(tail[page.end() :][:n_segments]) <= len(tail):
            return
    raise Incomplete("is truncated: its last Ogg page is missing or incomplete")


def _mp3_length(content: mmap.mmap, sample_rate: int, reported: int) -> int:
    """Without a Xing header the decoder guesses a length from the first frame, so the frames are counted."""
    offset = 0
    if content[:3] == b"ID3":
        offset = 10 + sum(byte << 7 * place for place, byte in enumerate(content[9:5:-1]))
    if re.search(b"Xing|Info", content[offset : offset + 48]):
        return reported
    per_frame, kbps = (1152, _MPEG1_KBPS) if sample_rate >= 32000 else (576, _MPEG2_KBPS)
    length = 0
    while frame := re.match(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]([\x10-\xef])", content[offset : offset + 3]):
        flags = frame[1][0]
        offset += 125 * per_frame * kbps[flags >> 4] // sample_rate + (flags >> 1 & 1)
        length += per_frame
    if offset > len(content):
        raise Incomplete("is truncated: it ends inside an MP3 frame")
    tag_follows = content[offset : offset + 3] in (b"", b"TAG", b"APE", b"ID3", b"LYR")
    if length > reported or not tag_follows:
        raise Incomplete("is an MP3 file that states no length and cannot be read whole; convert it to WAV")
    return length
