"""Files for scene and suite tests."""

import h5py
import numpy as np

from sepbench.audio import read_audio, write_audio
from sepbench.scenes.recipe import Asset
from sepbench.suites.corpus import STARTER

CLIPS = [speaker.clips[0] for speaker in STARTER.speakers]


def speech(index, seconds=0.25):
    """Real speech, `(samples,)` at 16 kHz."""
    return read_audio(CLIPS[index % len(CLIPS)], 16_000, 16_000 + round(16_000 * seconds)).samples[0]


def save(path, samples, sample_rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_audio(path, samples, sample_rate)
    return path


def save_sofa(path, responses, positions, kind="spherical", rate=16_000, delays=None, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("Data.IR", data=responses, **storage)
        file["Data.SamplingRate"] = [float(rate)]
        file["Data.Delay"] = np.zeros((1, np.shape(responses)[1])) if delays is None else delays
        file["SourcePosition"] = np.array(positions, float)
        file["SourcePosition"].attrs["Type"] = kind
    return path


class Files(dict):
    """Paths by hash, as a server keeps them."""

    def add(self, path):
        asset = Asset.of(path)
        self[asset.sha256] = path
        return asset

    def locate(self, asset):
        return self[asset.sha256]
