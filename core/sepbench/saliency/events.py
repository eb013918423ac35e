"""Events: the stretches of a recording in which something sounds, or in which a curve is high."""

import numpy as np

from sepbench.arrays import Boolean, Integer
from sepbench.saliency.frames import FRAME_RATE

LONGEST_PAUSE = 0.25  # seconds within one event
SHORTEST_EVENT = 0.04


def find_events(marked: Boolean) -> Integer:
    """`(events, 2)`: the first frame and the frame after the last of each run, with its pauses bridged."""
    frames = np.flatnonzero(marked)
    starts = frames[np.diff(frames, prepend=-np.inf) > LONGEST_PAUSE * FRAME_RATE]
    stops = frames[np.diff(frames, append=np.inf) > LONGEST_PAUSE * FRAME_RATE] + 1
    runs: Integer = np.stack([starts, stops], axis=1)[stops - starts >= SHORTEST_EVENT * FRAME_RATE]
    return runs
