"""What awkward recordings cost the default method, against the same scenes recorded well."""

import numpy as np

import mbica
from harness import print_table, start
from scenes import Scene, measured_scenes, sdr_db, simulated_scenes


def at_48_khz(scene: Scene) -> Scene:
    fast = scene.resampled(48000)
    noise = np.random.default_rng(0).normal(0, scene.mixture.std() / 200, fast.mixture.shape)
    return Scene(fast.mixture + noise, fast.images, fast.rate)


def one_talker_quieter(scene: Scene) -> Scene:
    return Scene(scene.mixture - 0.8 * scene.images[1], scene.images * [[[1]], [[0.2]]])


def clipped(scene: Scene, share: float) -> Scene:
    limit = np.quantile(np.abs(scene.mixture), 1 - share)
    return Scene(scene.mixture.clip(-limit, limit), scene.images)


def after_silence(scene: Scene) -> Scene:
    before = (30 * scene.rate, 0)
    return Scene(
        np.pad(scene.mixture, (before, (0, 0))), np.pad(scene.images, ((0, 0), before, (0, 0)))
    )


CHANGES = {
    "none": lambda scene: scene,
    "48 kHz, with only noise above 8 kHz": at_48_khz,
    "one microphone inverted and 30 dB weaker": lambda s: Scene(
        s.mixture * [1, -0.03], s.images * [1, -0.03]
    ),
    "a DC offset": lambda scene: Scene(scene.mixture + 0.3, scene.images),
    "30 s of digital silence first": after_silence,
    "one talker 14 dB quieter": one_talker_quieter,
    "0.1% of samples clipped": lambda scene: clipped(scene, 0.001),
    "1% of samples clipped": lambda scene: clipped(scene, 0.01),
}


def score(scene: Scene) -> float:
    images = mbica.separate(scene.mixture, scene.rate).images
    return sdr_db(*(x - x.mean(axis=1, keepdims=True) for x in (scene.images, images)))


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 24, "help": "of each kind"}))
    lengths = np.resize([3, 5, 7, 10, 4], args.mixtures).tolist()
    scenes = simulated_scenes(lengths, args.corpus) + measured_scenes(lengths, args.corpus)
    rows = [(name, np.mean([score(change(s)) for s in scenes])) for name, change in CHANGES.items()]
    print_table(["change", "SDR, dB"], rows)


if __name__ == "__main__":
    main()
