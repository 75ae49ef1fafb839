"""From when a source's sound arrives at each microphone to where it comes from."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core


def azimuths(delays_s: ArrayLike, positions_m: ArrayLike) -> NDArray[np.float64]:
    """Each source's direction, in degrees from +x towards +y, from -180 to 180.

    Microphones in a line cannot tell its sides apart. They take the left, looking from the first
    microphone to the last. A source with fewer than two finite delays gets NaN.

    Args:
        delays_s: (sources, channels), as in a `Result`.
        positions_m: (channels, 3), of the microphones.
    """
    delays, positions = np.asarray(delays_s, float), np.asarray(positions_m, float)
    if delays.ndim != 2 or positions.shape != (delays.shape[1], 3):
        raise ValueError(
            "delays_s must be (sources, channels) and positions_m (channels, 3), "
            f"not {delays.shape} and {positions.shape}"
        )
    return np.array([_core.azimuth(own.tolist(), positions.tolist()) for own in delays])
