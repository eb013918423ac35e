"""The leaderboard that one would write without sepbench: pyroomacoustics and mir_eval on two processes.

Usage: researchers_script.py FOLDER, where each `.npz` holds a `mixture` and its `references`.
"""

import json
import sys
import warnings
from multiprocessing import Pool
from pathlib import Path

import mir_eval
import numpy as np
import pyroomacoustics as pra

N_FFT, HOP, N_ITER = 2048, 1024, 50
METHODS = {
    "auxiva": lambda spectra: pra.bss.auxiva(spectra, n_iter=N_ITER),
    "ilrma": lambda spectra: pra.bss.ilrma(spectra, n_iter=N_ITER),
    "fastmnmf": lambda spectra: pra.bss.fastmnmf2(spectra, n_iter=N_ITER),
}


def mean_sdr(references, estimates):
    with warnings.catch_warnings(action="ignore"):
        return mir_eval.separation.bss_eval_sources(references, estimates)[0].mean()


def improvements(path):
    np.random.seed(0)  # noqa: NPY002 - pyroomacoustics draws from the global generator
    scene = np.load(path)
    mixture, references = scene["mixture"], scene["references"]
    window = pra.hann(N_FFT)
    synthesis_window = pra.transform.stft.compute_synthesis_window(window, HOP)
    spectra = pra.transform.stft.analysis(np.pad(mixture.T, ((0, N_FFT), (0, 0))), N_FFT, HOP, win=window)
    before = mean_sdr(references, mixture[[0, 0]])
    gains = []
    for method in METHODS.values():
        try:
            separated = method(spectra)
            estimates = pra.transform.stft.synthesis(separated, N_FFT, HOP, win=synthesis_window)
            gains.append(mean_sdr(references, estimates[N_FFT - HOP :][: mixture.shape[1]].T) - before)
        except np.linalg.LinAlgError:
            gains.append(np.nan)
    return gains


if __name__ == "__main__":
    with Pool(2) as pool:
        gains = pool.map(improvements, sorted(Path(sys.argv[1]).glob("*.npz")), chunksize=1)
    print(json.dumps(dict(zip(METHODS, np.nanmean(gains, axis=0), strict=True))))
