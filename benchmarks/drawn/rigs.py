"""Ways to put microphones in a room."""

import numpy as np

from .acoustics import Array, Microphones
from .sounds import Generator, log_uniform

# How often each is drawn.
RIGS = {
    "pair": 0.2,
    "head": 0.04,
    "coincident": 0.08,
    "line": 0.1,
    "ring": 0.3,
    "scattered": 0.13,
    "lapels": 0.07,
    "desks": 0.08,
}
OWN_MICROPHONES = ("lapels", "desks")


def heading(radians: Array | float) -> Array:
    return np.stack([np.cos(radians), np.sin(radians), np.zeros_like(radians)], -1)


def place(rig: str, centre_m: Array, bodies_m: Array, facing: float, rng: Generator) -> Microphones:
    """bodies_m: (talkers, steps, 3). The rig looks towards `facing`, in radians."""
    inwards = centre_m - bodies_m.mean(1)
    inwards[:, 2] = 0
    inwards /= np.linalg.norm(inwards, axis=1, keepdims=True)
    across, aims = heading(facing + np.pi / 2), None
    match rig:
        case "lapels":
            below = inwards * rng.uniform(0.05, 0.12) - [0, 0, rng.uniform(0.15, 0.3)]
            return Microphones(bodies_m + below[:, None], np.zeros_like(inwards))
        case "desks":
            before = inwards * rng.uniform(0.2, 0.4, (len(inwards), 1)) - [0, 0, 0.1]
            places_m, aims = bodies_m.mean(1) + before, -inwards * rng.choice([0, 1, 1])
        case "pair":
            places_m = centre_m + np.outer([-0.5, 0.5], across) * log_uniform(0.03, 0.6, rng)
        case "head":
            aims = np.outer([-0.9, 0.9], across)
            places_m = centre_m + 0.12 * aims
        case "coincident":
            aims = heading(facing + np.array([-1, 1]) * rng.uniform(0.7, 1.1))
            places_m = centre_m + aims * log_uniform(0.002, 0.05, rng)
        case "line":
            spots = np.cumsum(rng.uniform(0.7, 1.3, rng.choice([3, 4, 4, 5, 8])))
            places_m = centre_m + np.outer(spots - spots.mean(), across) * log_uniform(
                0.02, 0.1, rng
            )
        case "ring":
            count = rng.choice([3, 4, 4, 4, 4, 6, 8, 8])
            rim = heading(rng.uniform(0, 7) + np.arange(count) * 2 * np.pi / count)
            places_m = centre_m + rim * log_uniform(0.025, 0.12 if count > 4 else 0.07, rng)
        case _:
            count = rng.choice([2, 3, 3, 4])
            rim = heading(
                rng.uniform(0, 7) + (np.arange(count) + rng.random(count) / 2) * 7 / count
            )
            places_m = centre_m + rim * rng.uniform(0.15, 0.65, (count, 1))
    return Microphones(
        np.repeat(places_m[:, None], bodies_m.shape[1], axis=1),
        np.zeros_like(places_m) if aims is None else aims,
        shadowed=rig == "head",
    )
