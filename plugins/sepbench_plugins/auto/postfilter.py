"""A Wiener filter on the outputs of linear filters, against what those leave or add.

Where the sources' directions nearly coincide, a small error in the filters moves much sound from one output
to another, and sensor noise is amplified. Both are modelled as further sources among the outputs: the leak
sums to zero over them and follows their power, and the noise is steady and has passed through the filters.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from sepbench.arrays import Real
from sepbench.dsp.covariances import quadratic_forms
from sepbench.dsp.stft import Stft
from sepbench_plugins.cnm.demixing import convolve
from sepbench_plugins.cnm.points import TINY, blur, by_channel, by_frame, moving_median, pack, power
from sepbench_plugins.cnm.wiener import next_variances, posterior

_N_ITER = 4
_QUIET = 0.05
_NOISE_START = 1.0
_NOISE_BINS = 33
_LEAK_START = 1.0
_STEP = 1.0


@dataclass(frozen=True)
class FilterModel:
    """Linear filters and their post-filter. It separates any stretch of the recording."""

    filters: Real
    stft: Stft
    least_leak: float

    def __call__(self, mixture: Real) -> Real:
        points = by_frame(self.stft.forward(convolve(self.filters, mixture)))
        n_sources = points.shape[1]
        scale = np.sqrt(power(points).mean(axis=(0, 1)) + TINY)
        points /= scale
        covariances = self._covariances()
        own, extra = covariances[:n_sources], covariances[n_sources:]
        sources = blur(power(points), 0.25, 0.25)
        total = sources.sum(axis=1) + TINY
        cancelled = (power(points).sum(axis=1) - power(points.sum(axis=1))) / total
        leak = np.clip(_LEAK_START * cancelled.mean(axis=0) / n_sources, self.least_leak, 0.49)
        sources = np.maximum(sources - (leak * total)[:, None], 0.05 * sources)
        gains = np.einsum("iif->if", extra[1]) / scale**2 + TINY
        noise = (
            moving_median((np.quantile(sources, _QUIET, axis=0) / gains).min(axis=0), _NOISE_BINS) / scale**2
        )
        levels = np.stack([leak, _NOISE_START * noise])
        for iteration in range(_N_ITER + 1):
            total = sources.sum(axis=1)
            courses = np.stack([total, np.ones_like(total)], axis=1)
            fit = posterior(points, covariances, np.concatenate([sources, courses * levels], axis=1))
            if iteration == _N_ITER:
                break
            sources = next_variances(fit, own, sources)
            observed, expected = (
                np.einsum("tnf,tnf->nf", courses, quadratic_forms(each, extra)) + TINY
                for each in (fit.observed, fit.expected)
            )
            levels *= np.clip(observed / expected, 0.1, 10) ** _STEP
        return self.stft.inverse(by_channel(fit.solved * (sources * scale)), mixture.shape[1])

    def _covariances(self) -> Real:
        """Those of each output alone, then of the leak, then of the noise."""
        n_sources, n_bins = len(self.filters), self.stft.n_fft // 2 + 1
        fineness = -(-self.filters.shape[-1] // self.stft.n_fft)
        responses = scipy.fft.rfft(self.filters, fineness * self.stft.n_fft).transpose(2, 0, 1)
        fine = pack((responses @ responses.conj().mT)[:, None])[0]
        starts = np.maximum(np.arange(n_bins) * fineness - fineness // 2, 0)
        covariances = np.zeros((n_sources + 2, n_sources, n_sources, n_bins), np.float32)
        covariances[range(n_sources), range(n_sources), range(n_sources)] = 1
        covariances[-2] = (n_sources * np.eye(n_sources) - 1)[..., None] / max(n_sources - 1, 1)
        covariances[-1] = np.add.reduceat(fine, starts, axis=-1) / fineness
        return covariances
