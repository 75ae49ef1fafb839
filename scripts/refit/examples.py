"""Turns the scenes into examples, through the library's own listening."""

import pickle
from pathlib import Path

import numpy as np
import soxr
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.distance import squareform

from drawn import rigs, sounds
from drawn.acoustics import RATE, Array
from mbica import _core

from .material import HOP, Labelled

_MOMENT_FRAMES = 4
_LIKENESS = 9  # among the mutual cues: of the whitened directions, over the whole band


def _close_gates(rows: Array, speaking: Array, rng: np.random.Generator) -> None:
    """Some hosts' tracks are silent between their turns, as a guest's or a gated one is."""
    for host in rng.permutation(len(rows))[: rng.integers(1, 3)]:
        opened = maximum_filter1d(speaking[host], rng.integers(1, 10)).astype("f4")
        closed = rng.choice([0, 0, 0.01, 0.1])
        rows[host] *= closed + (1 - closed) * uniform_filter1d(np.repeat(opened, HOP), 128).round(4)


def _retake(
    scene: Labelled, seconds: float, rng: np.random.Generator
) -> tuple[_core.Heard, int, slice]:
    """Part of a scene, through some of its channels and another recorder. Also which frames."""
    moments = len(scene.evidence) // _MOMENT_FRAMES
    length = min(moments, round(seconds * RATE / HOP / _MOMENT_FRAMES))
    first = rng.integers(moments - length + 1) * _MOMENT_FRAMES
    frames = slice(first, first + length * _MOMENT_FRAMES)
    channels = np.arange(scene.mixture.shape[1])
    if scene.setting.rig not in rigs.OWN_MICROPHONES and len(channels) > 4 and rng.random() < 0.4:
        channels = channels[:: 2 if rng.random() < 0.7 else len(channels) // 2]
    rows = scene.mixture[frames.start * HOP : frames.stop * HOP].T[channels].astype("f4")
    if scene.setting.rig in rigs.OWN_MICROPHONES and rng.random() < 0.5:
        _close_gates(rows, scene.speaking[:, frames], rng)
    if rng.random() < 0.4:
        rows = sounds.coloured(rows, rng.normal(0, 1.5), 3, rng)
    rate = RATE if rng.random() < 0.94 else int(rng.choice([8000, 12000]))
    if rate != RATE:
        rows = soxr.resample(rows.T, RATE, rate).T
    rows = np.ascontiguousarray(rows / (rows.std(1, keepdims=True) + 1e-9))
    return _core.Heard(rows, rate), len(channels), frames


def for_voicing(file: Path) -> tuple[Array, Array, Array] | None:
    """Cues (frames, cues), and each frame's voiced share and evidence."""
    scene, rng = pickle.loads(file.read_bytes()), np.random.default_rng([int(file.stem), 2])
    if scene.setting.bursts:
        return None
    heard, _, frames = _retake(scene, 17, rng)
    evidence = scene.evidence[frames]
    voiced = scene.owned[:, frames].sum(0) / (evidence + 0.5)
    return heard.voicing_cues.astype("f2"), voiced.astype("f2"), evidence.astype("f2")


def _by_sighting(values: Array, sightings: _core.Sightings) -> Array:
    """Sums (..., frames) into (sightings, ...)."""
    owners = np.repeat(sightings.by_moment(), _MOMENT_FRAMES)
    return (np.arange(owners.max() + 1)[:, None] == owners).astype("f4") @ values.T


def _join_as_in_a_long_recording(
    sightings: _core.Sightings, shares: Array, rng: np.random.Generator
) -> None:
    labels = np.where(shares.sum(1) > 0.3, shares.argmax(1), -1)
    distances = 1 - sightings.cues()[1][_LIKENESS] + 2 * (labels[:, None] != labels)
    tree = linkage(squareform(distances, checks=False).clip(0), "average")
    groups = list(fcluster(tree, 8 * rng.integers(2, min(10, len(labels) // 8)), "maxclust"))
    in_order = list(dict.fromkeys(groups))
    sightings.join([in_order.index(group) for group in groups])


def for_judge(file: Path, takes: int) -> list[dict[str, Array]]:
    scene, rng = pickle.loads(file.read_bytes()), np.random.default_rng([int(file.stem), 3])
    examples = []
    for take in range(takes):
        seconds = (
            72
            if take == 0 or (take % 2 and len(scene.evidence) > 2000)
            else sounds.log_uniform(2.5, 12, rng)
            if take == 1
            else rng.uniform(8, 26)
        )
        heard, channels, frames = _retake(scene, seconds, rng)
        sightings = _core.Sightings(heard, channels)
        count = max(sightings.by_moment()) + 1
        if count < 2:
            continue
        owned, evidence = scene.owned[:, frames], scene.evidence[frames] + 0.1

        def shares(sightings=sightings, owned=owned, evidence=evidence) -> Array:
            return _by_sighting(owned, sightings) / _by_sighting(evidence, sightings)[:, None]

        if count > 96 or (count >= 40 and rng.random() < 0.3):
            _join_as_in_a_long_recording(sightings, shares(), rng)
        own, mutual = sightings.cues()
        lengths = _by_sighting(np.ones(len(evidence)), sightings)
        crowded = scene.speaking[:, frames].sum(0) >= max(2, 0.6 * scene.setting.talkers)
        examples.append(
            {
                "own": np.stack(own, -1).astype("f2"),
                "mutual": np.stack(mutual, -1).astype("f2"),
                "shares": shares(),
                "crowded": _by_sighting(crowded, sightings) / lengths,
                "still": np.full(len(lengths), scene.setting.restlessness == 0),
                "moments": lengths / _MOMENT_FRAMES,
                "spoken_s": scene.speaking[:, frames].sum(1) * HOP / RATE,
                "scene": np.array(int(file.stem)),
            }
        )
    return examples
