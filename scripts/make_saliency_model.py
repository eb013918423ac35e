"""Learn the saliency model that sepbench ships, from the starter corpus."""

import numpy as np
from scipy.signal import butter, fftconvolve, lfilter

from sepbench import saliency
from sepbench.arrays import Real
from sepbench.saliency.files import read_classes
from sepbench.saliency.frames import RATE
from sepbench.saliency.methods import DEFAULT_MODEL
from sepbench.scenes.recipe import Asset
from sepbench.scenes.spaces import Sofa
from sepbench.suites.corpus import STARTER
from sepbench.suites.library import KEMAR


def struck(clip: Real, rng: np.random.Generator) -> Real:
    """`clip` as a row of notes that die away."""
    seconds = np.arange(len(clip)) / RATE
    return clip * np.exp(-(seconds % rng.uniform(0.2, 0.6)) / rng.uniform(0.03, 0.15))


def at_an_ear(clip: Real, rng: np.random.Generator) -> Real:
    head = Sofa(file=Asset.of(KEMAR), azimuths=(5 * int(rng.integers(-35, 36)),))
    return np.convolve(clip, head.responses(RATE, lambda _: KEMAR)[0][0])


def repeated_in_a_room(call: Real, rng: np.random.Generator) -> Real:
    """`call` three times, with pauses, and with echoes that last half a second."""
    calls = np.concatenate([np.pad(call, (0, rng.integers(RATE // 10, RATE // 2))) for _ in range(3)])
    response = rng.standard_normal(RATE // 2) * np.geomspace(0.03, 3e-5, RATE // 2)
    response[0] = 1
    return fftconvolve(calls, response)


def main() -> None:
    files = {
        **STARTER.events,
        "music": [stem for stems in STARTER.songs.values() for stem in stems],
        "speech": [clip for speaker in STARTER.speakers for clip in speaker.clips],
    }
    classes = {name: list(clips) for name, clips in sorted(read_classes(files).items())}
    rng = np.random.default_rng(0)
    music, speech = (
        [piece for clip in classes[name] for piece in np.array_split(clip, 3)] for name in ("music", "speech")
    )
    # The corpus's music is all sustained, which would leave drums and bass lines nearest to speech.
    basses = [lfilter(*butter(1, 100, fs=RATE), piece) for piece in music]
    music += [struck(piece, rng) for piece in music + basses]
    # An ear's resonance would otherwise leave a high voice nearest to the birds.
    for name, pieces in (("music", music), ("speech", speech)):
        classes[name] = pieces + [at_an_ear(piece, rng) for piece in pieces]
    # The corpus's barks are cut so close that they show nothing of how barking comes and goes.
    barks = classes["dog"] + [at_an_ear(bark, rng) for bark in classes["dog"]]
    classes["dog"] += [repeated_in_a_room(bark, rng) for bark in barks]
    saliency.learn(classes, RATE).save(DEFAULT_MODEL)


if __name__ == "__main__":
    main()
