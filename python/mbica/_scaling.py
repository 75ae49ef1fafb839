"""Source images by the minimal distortion principle."""

from ._inputs import Spectra


def images_of(spectra: Spectra, demixing: Spectra, mixing: Spectra) -> Spectra:
    """Each source times its mixing column, which cancels ICA's arbitrary scale.

    spectra: (channels, frames, bins). demixing, mixing: (sources, channels, bins).
    Returns (sources * channels, frames, bins).
    """
    sources = demixing[:, 0, None] * spectra[0]
    for channel in range(1, len(spectra)):
        sources += demixing[:, channel, None] * spectra[channel]
    images: Spectra = mixing[:, :, None] * sources[:, None]
    return images.reshape(-1, *spectra.shape[1:])
