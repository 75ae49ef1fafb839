"""What each step of the default method earns, and what it costs."""

from functools import partial

import numpy as np

from harness import fastest_ms, print_table, start
from mbica import _core
from mbica._arrays.inputs import as_options, workers_for
from mbica._arrays.separate import run
from scenes import Array, Scene, measured_scenes, sdr_db, simulated_scenes

# Options of `separate`, and changes to the ICA's tuning.
WITHOUT = {
    "nothing: the default": ({}, {}),
    "the chosen window (128 ms instead)": ({"window_length": 2048}, {}),
    "lateral bins": ({"lateral_bins": 0}, {}),
    "merging bands": ({}, {"merge_bands": False}),
    "exchanging bands": ({}, {"exchange_rounds": 0}),
    "the spatial signature": ({}, {"signature_length": 0}),
    "the octave cue": ({}, {"octave_weight": 0}),
    "refinement and the second alignment": ({}, {"refinement_rounds": 0}),
    "the second alignment": ({}, {"realign": False}),
    "the Wiener stage": ({"linear": True}, {}),
}
SCARCE = "1.5 s under a 0.48 s window"
COLUMN_OPTIONS = {SCARCE: {"window_length": 7680}}


def separate(scene: Scene, options: dict[str, int], tuning: dict[str, float]) -> Array:
    workers = workers_for(0)
    separation = _core.Separation(scene.mixture, scene.rate, as_options(**options), workers)
    for name, value in tuning.items():
        ica = separation.tuning
        setattr(ica if hasattr(ica, name) else ica.cues, name, value)
    return run(separation, workers, "cpp").images


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 60, "help": "in each column"}))
    lengths = np.resize([1.5, 3, 5, 7, 10], args.mixtures).tolist()
    columns = {
        "simulated": simulated_scenes(lengths, args.corpus),
        "measured": measured_scenes(lengths, args.corpus),
        "three talkers": simulated_scenes([6] * (args.mixtures // 3), args.corpus, sources=3),
        SCARCE: simulated_scenes([1.5] * args.mixtures, args.corpus),
    }
    columns = {name: scenes for name, scenes in columns.items() if scenes}
    [timed] = simulated_scenes([10], args.corpus)
    times = fastest_ms([partial(separate, timed, *changes) for changes in WITHOUT.values()], 40)
    rows = []
    for (name, (options, tuning)), ms in zip(WITHOUT.items(), times, strict=True):
        means = []
        for column, scenes in columns.items():
            own = COLUMN_OPTIONS.get(column, {}) | options
            means.append(np.mean([sdr_db(s.images, separate(s, own, tuning)) for s in scenes]))
        rows.append([name, *means, ms])
    print_table(["without", *columns, "ms for 10 s"], rows)


if __name__ == "__main__":
    main()
