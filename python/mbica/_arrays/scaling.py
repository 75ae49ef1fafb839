"""Source images by the minimal distortion principle."""

import numpy as np

from .inputs import Spectra


def write_images(spectra: Spectra, demixing: Spectra, mixing: Spectra, images: Spectra) -> None:
    """Each source times its mixing column, which cancels ICA's arbitrary scale.

    spectra: (channels, frames, bins). demixing, mixing: (sources, channels, bins).
    images: (sources * channels, frames, bins).
    """
    sources = demixing[:, 0, None] * spectra[0]
    for channel in range(1, len(spectra)):
        sources += demixing[:, channel, None] * spectra[channel]
    np.multiply(mixing[:, :, None], sources[:, None], images.reshape(len(mixing), *spectra.shape))
