"""What sparse IVA and sparseness-integrated IVA share: their settings, and the way to a separation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from sepbench.arrays import Complex, Real
from sepbench.dsp.primal_dual import separate_spectra
from sepbench_plugins.pds.band import Band
from sepbench_plugins.pds.sparse_mask import sparse_mask
from sepbench_plugins.pds.sparseness import (
    direction_weights,
    frequency_weights,
    points_near_sources,
    time_weights,
)

Sparseness = Literal["frequency", "time", "doa-separate", "doa-shared"]


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's Table 1, with nothing added but `tolerance`, which it leaves out."""

    lambda1: float = 2.0
    lambda2: float = 0.01
    kappa: float = 1.1
    delta: float = 0.5
    relaxation: float = 1.0
    tolerance: float = 0.25
    floor: float = 0.0
    frequency_exponent: float = 1.0

    def scaled_to(self, n_bins: int, n_frames: int) -> Self:
        """Thresholds given as shares of a typical frame's norm and point's magnitude, made absolute."""
        point = 1 / math.sqrt(n_frames)
        return replace(self, lambda1=self.lambda1 * point * math.sqrt(n_bins), lambda2=self.lambda2 * point)


# What the tuned settings have in common. Their thresholds are relative: see `scaled_to`.
TUNED = Settings(
    lambda1=0.93, lambda2=0.02, kappa=1.02, relaxation=1.5, tolerance=0.6, floor=0.13, frequency_exponent=-1
)


def choose_settings(values: str, tuned: Settings, spectra: Complex, **given: float | None) -> Settings:
    """The printed or the `tuned` settings for `spectra`, under those that the user has `given`."""
    base = Settings() if values == "printed" else tuned.scaled_to(*spectra.shape[1:])
    return replace(base, **{name: value for name, value in given.items() if value is not None})


def separate_sparse(
    spectra: Complex,
    band: Band,
    n_sources: int,
    geometry: Real | None,
    weights: Mapping[Sparseness, float],
    settings: Settings,
    n_iter: int,
    own_duals: bool = False,
) -> Complex:
    """The images that eq 17 gives: with the mean of the terms' masks, or a dual variable for each term."""

    def theta(kind: Sparseness) -> Real:
        if kind == "frequency":
            return frequency_weights(band.spectra, settings.delta, settings.frequency_exponent)
        if kind == "time":
            return time_weights(band.spectra, settings.delta)
        near = points_near_sources(band.spectra, band.frequencies, n_sources, geometry, settings.tolerance)
        return direction_weights(near if kind == "doa-separate" else near.max(axis=0, keepdims=True))  # eq 16

    thetas = [theta(kind) for kind, weight in weights.items() if weight]
    shares = [weight / sum(weights.values()) for weight in weights.values() if weight]
    shape = len(band.frequencies), settings.lambda1, settings.lambda2, settings.kappa, settings.floor
    if own_duals:
        terms, term_weights = [sparse_mask([each], [1], *shape) for each in thetas], shares
    else:
        terms, term_weights = [sparse_mask(thetas, shares, *shape)], None
    return separate_spectra(
        spectra, n_sources, terms, n_iter, weights=term_weights, relaxation=settings.relaxation
    )
