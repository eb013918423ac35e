"""Reading impulse responses from SOFA files (AES69), which may come from strangers."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import h5py
import numpy as np

from sepbench.arrays import MAX_CHANNELS, Real, as_sample_rate, require_finite
from sepbench.errors import InputError
from sepbench.scenes.directions import Directions
from sepbench.scenes.filters import at_rate, require_short

MAX_MEASUREMENTS = 200_000
_MAX_READ_VALUES = 1 << 25  # unpacked, to get at one variable or one response
_MAX_CHUNKS = 250_000
_SHUFFLE, _DEFLATE, _CHECKSUM = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_FLETCHER32
_MIRRORED_RATIO = 2.0  # how much stronger the far ear must be to show that azimuths count clockwise


def read_directions(path: Path) -> Directions:
    """Where each measurement's source stands, as the listener hears it."""
    with _opened(path) as file:
        count, receivers, _ = _responses(file).shape
        source = _positions(file, "SourcePosition", count)
        offset = source - _positions(file, "ListenerPosition", count, default=(0, 0, 0))
        view = _positions(file, "ListenerView", count, default=(1, 0, 0))
        leftward = np.arctan2(offset[:, 1], offset[:, 0]) - np.arctan2(view[:, 1], view[:, 0])
        elevations = np.arctan2(offset[:, 2], np.hypot(offset[:, 0], offset[:, 1]))
        if receivers != 2 or not _is_mirrored(file, np.sin(leftward) * np.cos(elevations)):
            leftward = -leftward
        return Directions(str(path), np.degrees(leftward), np.degrees(elevations))


def read_response(path: Path, index: int, sample_rate: int) -> Real:
    """Measurement `index` as `(receivers, taps)` at `sample_rate`, with its `Data.Delay`."""
    with _opened(path) as file:
        responses = _responses(file)
        count, receivers, taps = responses.shape
        rate = as_sample_rate(float(_table(file, "Data.SamplingRate", (count,))[index]))
        delays = (
            _table(file, "Data.Delay", (count, receivers))[index] if "Data.Delay" in file else np.zeros(1)
        )
        delays = delays - min(0, delays.min())
        require_short(receivers, (taps + delays.max()) / rate, max(rate, sample_rate), "Data.IR")
        return at_rate(_read(responses, index), rate, sample_rate, delays)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, KeyError, RuntimeError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"{path} is not a readable SOFA file: {error}") from error


def _variable(file: h5py.File, name: str) -> h5py.Dataset:
    """HDF5 can take a variable from another file, or through a filter that loads code. SOFA needs neither."""
    link = file.get(name, getlink=True)
    if link is None:
        raise InputError(f"{name} is missing; expected impulse responses, as in SimpleFreeFieldHRIR")
    variable = file[name] if isinstance(link, h5py.HardLink) else None
    if not isinstance(variable, h5py.Dataset) or variable.is_virtual or variable.external:
        raise InputError(f"{name} is not stored in the file itself")
    if variable.dtype.kind not in "fiu" or variable.shape is None:
        raise InputError(f"{name} must hold numbers, got {variable.dtype}")
    packing = [code for code in _filters(variable) if code != _CHECKSUM]
    if packing not in ([], [_SHUFFLE], [_DEFLATE], [_SHUFFLE, _DEFLATE]):
        raise InputError(f"{name} is compressed by something other than deflate")
    return variable


def _filters(variable: h5py.Dataset) -> list[int]:
    storage = variable.id.get_create_plist()
    return [storage.get_filter(index)[0] for index in range(storage.get_nfilters())]


def _read(variable: h5py.Dataset, row: int | None = None) -> Real:
    """All of a variable, or one row, once it is known to unpack to a bounded size."""
    chunk = variable.chunks or (1,) * variable.ndim
    starts = [range(0, size, step) for size, step in zip(variable.shape, chunk, strict=True)]
    if row is not None:
        starts[0] = starts[0][row // chunk[0] :][:1]
    chunks = math.prod(map(len, starts))
    if chunks * math.prod(chunk) > _MAX_READ_VALUES or (variable.chunks and chunks > _MAX_CHUNKS):
        raise InputError(
            f"{variable.name[1:]} is too large: shape {variable.shape}, chunks {variable.chunks}"
        )
    if _DEFLATE in _filters(variable):
        for start in product(*starts):
            _require_true_size(variable, start)
    values: Real = np.asarray(variable[() if row is None else row], np.float64)
    require_finite(values, variable.name[1:])
    return values


def _require_true_size(variable: h5py.Dataset, start: tuple[int, ...]) -> None:
    """HDF5 inflates a chunk to whatever size its stream has, a thousand times the file's if it can."""
    skipped, packed = variable.id.read_direct_chunk(start)
    if not skipped >> _filters(variable).index(_DEFLATE) & 1:
        expected = math.prod(variable.chunks) * variable.dtype.itemsize
        if len(zlib.decompressobj().decompress(packed, expected + 5)) not in (expected, expected + 4):
            raise InputError(f"{variable.name[1:]} is damaged: a chunk does not unpack to its stated size")


def _responses(file: h5py.File) -> h5py.Dataset:
    responses = _variable(file, "Data.IR")
    shape = responses.shape
    if len(shape) != 3 or 0 in shape or shape[0] > MAX_MEASUREMENTS or shape[1] > MAX_CHANNELS:
        raise InputError(
            f"Data.IR must have shape (up to {MAX_MEASUREMENTS} measurements, "
            f"up to {MAX_CHANNELS} receivers, taps), got {shape}"
        )
    return responses


def _table(file: h5py.File, name: str, shape: tuple[int, ...]) -> Real:
    """A variable that has a row for each measurement, or one row for all."""
    variable = _variable(file, name)
    if variable.shape not in (shape, (1, *shape[1:]), shape[1:]):
        raise InputError(f"{name} must have shape {shape} or one such row, got {variable.shape}")
    return np.broadcast_to(_read(variable), shape)


def _positions(file: h5py.File, name: str, count: int, default: tuple[int, ...] | None = None) -> Real:
    """Cartesian `(measurements, 3)` in SOFA's axes: ahead, left, up."""
    if default and name not in file:
        return np.broadcast_to(np.array(default, float), (count, 3))
    values = _table(file, name, (count, 3))
    if "spherical" not in str(file[name].attrs.get("Type", "")).lower():
        return values
    azimuth, elevation = np.radians(values[:, :2].T)
    unit = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    positions: Real = np.stack(unit, axis=1) * np.where(values[:, 2:] > 0, values[:, 2:], 1)
    return positions


def _is_mirrored(file: h5py.File, leftness: Real) -> bool:
    """Some databases count azimuths clockwise, against the standard: both sides then favour the far ear."""
    responses = _responses(file)
    left, right = (
        np.square(_read(responses, int(side))).sum(1) for side in (leftness.argmax(), leftness.argmin())
    )
    return bool(left[1] > _MIRRORED_RATIO * left[0] and right[0] > _MIRRORED_RATIO * right[1])
