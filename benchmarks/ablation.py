"""What each step of the default method earns, and what it costs."""

from functools import partial

import numpy as np

from harness import fastest_ms, print_table, start
from mbica import _core
from mbica._arrays.driver import run_pass
from mbica._arrays.inputs import as_options
from mbica._arrays.pieces import in_pieces
from scenes import (
    Array,
    Scene,
    conversation,
    instruments,
    measured_scenes,
    mix,
    room,
    sdr_db,
    simulated_scenes,
    voices,
)

# Options of `separate`, and changes to the ICA's tuning.
WITHOUT = {
    "nothing: the default": ({}, {}),
    "the chosen window (128 ms instead)": ({"window_length": 2048}, {}),
    "merging bands": ({}, {"merge_bands": False}),
    "exchanging bands": ({}, {"exchange_rounds": 0}),
    "the spatial signature": ({}, {"signature_length": 0}),
    "the octave cue": ({}, {"octave_weight": 0}),
    "refinement and the second alignment": ({}, {"refinement_rounds": 0}),
    "the second alignment": ({}, {"realign": False}),
    "refining again, with spare outputs": ({}, {"refine_again": False}),
    "reclaiming bands from the noise": ({}, {"reclaim": False}),
    "sharing out split outputs": ({}, {"share_outputs": False}),
    "taking out the noise": ({"denoise": False}, {}),
    "the Wiener stage and the full-rank model": ({"linear": True}, {}),
}


def separate(scene: Scene, options: dict[str, int], tuning: dict[str, float]) -> Array:
    chosen, (samples, channels) = as_options(threads=1, **options), scene.mixture.shape
    workers, pieces = _core.Workers(chosen, 0), []
    session = _core.Session(channels, scene.rate, chosen, workers, in_memory=True)
    session.survey(scene.mixture, True)
    unread = in_pieces(scene.mixture)
    while not session.is_finished:
        if (separation := session.next()) is None:
            session.feed(next(unread))
            continue
        for part in (separation.tuning, separation.tuning.cues):
            for name in filter(partial(hasattr, part), tuning):
                setattr(part, name, tuning[name])
        while current := separation.next_pass():
            run_pass(separation, current, workers, "cpp")
        count, length = session.settle()
        shapes = (count, length, channels), (length, channels), (count, length), (0, 0, 0)
        pieces.append([np.empty(shape, np.float32) for shape in shapes])
        session.write(*pieces[-1])
    images = np.zeros((len(pieces[-1][0]), samples, channels))
    start = 0
    for own, *_ in pieces:
        images[: len(own), start : (start := start + own.shape[1])] = own
    return images


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 60, "help": "in each column"}))
    lengths = np.resize([1.5, 3, 5, 7, 10], args.mixtures).tolist()
    columns = {
        "simulated": simulated_scenes(lengths, args.corpus),
        "measured": measured_scenes(lengths, args.corpus),
        "three talkers": simulated_scenes([6] * (args.mixtures // 3), args.corpus, sources=3),
        "one in noise, four microphones": [
            mix(voices(1, 8, seed, args.corpus), room(0.45, (-40,), 4, 0.1), 5)
            for seed in range(args.mixtures // 5)
        ],
        "two in noise, four microphones": [
            mix(voices(2, 8, seed, args.corpus), room(0.3, (-40, 30), 4), 10)
            for seed in range(args.mixtures // 5)
        ],
        "two in turns, 12 s": [
            conversation(2, 2, 12, seed, args.corpus) for seed in range(args.mixtures // 5)
        ],
        "two synthetic instruments": [
            mix(instruments(2, 10, seed), room(0.3, (-40, 30)))
            for seed in range(args.mixtures // 5)
        ],
        "three in turns, two microphones": [
            conversation(3, 2, 20, seed, args.corpus) for seed in range(args.mixtures // 5)
        ],
    }
    columns = {name: scenes for name, scenes in columns.items() if scenes}
    [timed] = simulated_scenes([10], args.corpus)
    times = fastest_ms([partial(separate, timed, *changes) for changes in WITHOUT.values()], 15)
    rows = []
    for (name, (options, tuning)), ms in zip(WITHOUT.items(), times, strict=True):
        means = []
        for scenes in columns.values():
            means.append(np.mean([sdr_db(s.images, separate(s, options, tuning)) for s in scenes]))
        rows.append([name, *means, ms])
    print_table(["without", *columns, "ms for 10 s"], rows)


if __name__ == "__main__":
    main()
