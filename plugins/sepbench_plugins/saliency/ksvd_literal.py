"""Chen and Xia's model as printed. Its curve follows loudness; see docs/papers/chen-xia.md."""

import numpy as np

from sepbench.arrays import Real
from sepbench.plugin import Iterations
from sepbench.saliency import detector
from sepbench.saliency.frames import active, frame_power
from sepbench.saliency.ksvd import ksvd
from sepbench.saliency.mel import FILTERS, spectrogram
from sepbench.saliency.omp import omp
from sepbench.saliency.plugin import Training
from sepbench.saliency.storage import Learned
from sepbench_plugins.saliency.training import Atoms, Sparsity, excerpts, sample_evenly


def _mel(clip: Real) -> Real:
    return spectrogram(clip) @ FILTERS.T


def _learn(
    training: Training,
    rng: np.random.Generator,
    n_atoms: Atoms = 256,
    sparsity: Sparsity = 3,
    n_iter: Iterations = 10,
) -> Learned:
    frames = {
        name: sample_evenly([_mel(x)[active(frame_power(x))] for x in excerpts(clips, rng)], rng)
        for name, clips in training.items()
    }
    dictionaries = {name: ksvd(rows, n_atoms, sparsity, n_iter, rng) for name, rows in frames.items()}
    basic = np.concatenate([dictionary.frequent() for dictionary in dictionaries.values()])
    usage = np.array([omp(rows, basic, sparsity).usage(len(basic)) / len(rows) for rows in frames.values()])
    learned = {"basic": basic}
    for (name, dictionary), own in zip(dictionaries.items(), usage, strict=True):
        # Section 2.2: the basic atoms that this class uses often and the others seldom.
        lead = own - usage.max(axis=0)
        learned |= {**dictionary.named(f"class/{name}"), f"class/{name}/preferred": basic[lead == lead.max()]}
    return learned


@detector(learn=_learn)
def ksvd_literal(clip: Real, learned: Learned, attend: str | None, sparsity: Sparsity = 3) -> Real:
    """Chen and Xia as printed: the summed size of a Mel spectrum's sparse coefficients."""
    atoms = learned["basic" if attend is None else f"class/{attend}/preferred"]
    return omp(_mel(clip), atoms, sparsity).size()
