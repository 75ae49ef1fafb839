"""Fits one of the scene model's networks, and writes it into cpp/src/scene.

The examples come from the installed mbica's own listening, which uses the voicing network. So fit
that first, install again, and then fit the judge. The scenes take 10 GB in the work folder.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import torch

from . import crowds, examples, fitting, material, networks

_WEIGHTS = Path(__file__).resolve().parents[2] / "cpp/src/scene"
_VOICING_STEPS, _JUDGE_STEPS, _LAST_STEPS, _TAKES = 9000, 16000, 12000, 6
_CROWD_STEPS = 12000


def _fit_crowd(args: argparse.Namespace) -> torch.nn.Module:
    draw = partial(crowds.draw, speech=args.speech, meetings=args.meetings)
    with ProcessPoolExecutor() as pool:
        found = list(chain(*pool.map(draw, range(crowds.SCENES), chunksize=10)))
    return fitting.fit_crowd(found, _CROWD_STEPS)


def _fit_listening(args: argparse.Namespace) -> torch.nn.Module:
    count = material.ORDINARY_SCENES if args.network == "voicing" else material.SCENES
    with ProcessPoolExecutor() as pool:
        draw = partial(material.draw, speech=args.speech, meetings=args.meetings, work=args.work)
        files = list(pool.map(draw, range(count), chunksize=10))
        if args.network == "voicing":
            found = filter(None, pool.map(examples.for_voicing, files))
            return fitting.fit_voicing(list(found), _VOICING_STEPS)
        found = list(pool.map(partial(examples.for_judge, takes=_TAKES), files))
    # The last scenes are the hardest, and count twice in a second, slower run.
    usual, last = found[: material.FIRST_LECTURE], found[material.FIRST_LECTURE :]
    network = fitting.fit_judge(list(chain(*usual)), _JUDGE_STEPS)
    return fitting.fit_judge(list(chain(*usual, *last * 2)), _LAST_STEPS, network)


def main() -> None:
    parser = argparse.ArgumentParser("python -m refit", description=__doc__)
    parser.add_argument("network", choices=("voicing", "judge", "crowd"))
    parser.add_argument("speech", type=Path, help="a folder with one file for each talker")
    parser.add_argument("--meetings", type=Path, help="a folder of *.flac, and their turns.rttm")
    parser.add_argument("--work", type=Path, default=Path("build/scenes"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    network = _fit_crowd(args) if args.network == "crowd" else _fit_listening(args)
    networks.save(network, _WEIGHTS / f"{args.network}.weights")


if __name__ == "__main__":
    main()
