"""The paper's stage, with Python's own bin selection and scaling around either backend."""

import numpy as np

from .. import _core
from . import reference
from .inputs import Spectra
from .scaling import write_images
from .selection import select_bins


class PaperDemixing:
    """Follows the interface of the core's stages. Spectra are (channels, frames, bins)."""

    def __init__(self, separation: _core.Separation, slots: int, backend: str) -> None:
        self._separation, self._settings, self._backend = separation, separation.settings, backend
        shape = len(self._settings.channels), slots, self._settings.window_length // 2 + 1
        self._spectra = np.empty(shape, np.complex64)

    def observe(self, spectra: Spectra, first_slot: int, worker: int) -> None:
        self._spectra[:, first_slot : first_slot + spectra.shape[1]] = spectra

    def fit(self, slots: int, workers: _core.Workers) -> None:
        sources = self._settings.n_sources
        blocks = select_bins(self._settings.lateral_bins, self._settings.subsample)
        if self._backend == "cpp":
            x, last = self._spectra.transpose(1, 2, 0), _core.PaperPhase.local_correction
            matrices = _core.paper_ica(x, sources, blocks, workers, last)
        else:
            data = np.ascontiguousarray(self._spectra.transpose(2, 0, 1), complex)
            demixing, mixing = reference.estimate(
                data, sources, blocks, _core.chain_length(len(data))
            )
            matrices = _core.Matrices(*demixing.shape)
            matrices.demixing[:], matrices.mixing[:] = demixing.transpose(1, 2, 0), mixing.T
        written = self.outputs().written
        self._demixing, self._mixing = matrices.demixing[:written], matrices.mixing[:written]
        self._separation.set_matrices(matrices)

    def outputs(self) -> _core.StageOutputs:
        return _core.linear_outputs(self._settings.n_sources, len(self._spectra))

    def apply(self, spectra: Spectra, images: Spectra, first: int, worker: int) -> None:
        write_images(spectra, self._demixing, self._mixing, images)
