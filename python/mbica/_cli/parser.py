"""The command line's grammar, and its one way of failing."""

import re
import signal
import warnings
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from .. import _core
from .commands import complain, run_debleed, run_evaluate, run_plot, run_separate
from .rigs import add_rig_options

_EXTRAS = {"matplotlib": "plot", "pesq": "pesq"}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"mbica: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    args = _make_parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(str(message))
            return int(args.run(args))
    except (ValueError, OSError, MemoryError) as error:
        complain(error)
    except ModuleNotFoundError as error:
        complain(f"this needs {error.name}: install mbica's '{_EXTRAS.get(str(error.name))}' extra")
    return 1


def _make_parser() -> ArgumentParser:
    parser = _Parser(
        prog="mbica",
        description="Separate the sources in a recording from two or more microphones.",
    )
    parser.add_argument("--version", action="version", version=f"mbica {version('mbica')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    separate = commands.add_parser("separate", help="write each source to a float WAV file")
    separate.set_defaults(run=run_separate)
    _add_files(separate, "files or folders", "DIR", "the folder for NAME_source1.wav, ...")
    separate.add_argument("--images", action="store_true", help="write every microphone's channel")
    separate.add_argument(
        "--turns", action="store_true", help="also write who speaks when: NAME.rttm"
    )
    separate.add_argument("--residual", action="store_true", help="also write what was left out")
    separate.add_argument("--resume", action="store_true", help="skip inputs that are finished")
    separate.add_argument(
        "--guide",
        type=Path,
        metavar="RTTM",
        help="who speaks when; outputs follow the sorted names",
    )
    separate.add_argument(
        "--talkers",
        type=Path,
        metavar="NPZ",
        help="people keep their numbers from part to part: read if it is there, and then written",
    )
    _add_method_options(separate)

    debleed = commands.add_parser("debleed", help="take the others out of each person's track")
    debleed.set_defaults(run=run_debleed)
    debleed.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help="the tracks of one recording"
    )
    _add_output(debleed, "DIR", "the folder for each file's NAME_debleed.wav")
    debleed.add_argument("--denoise", action="store_true", help="take out the room tone too")
    debleed.add_argument("--resume", action="store_true", help="do nothing if it is finished")
    debleed.add_argument("--threads", type=int, metavar="N", help="default: all cores")

    evaluate = commands.add_parser("evaluate", help="score estimates against the true sources")
    evaluate.set_defaults(run=run_evaluate)
    for flag in ("--reference", "--estimate"):
        evaluate.add_argument(
            flag, type=Path, nargs="+", required=True, metavar="FILE", help="one per source"
        )
    evaluate.add_argument("--pesq", action="store_true", help="add PESQ, which needs its extra")
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of a table")

    plot = commands.add_parser("plot", help="draw spectrograms, turns, directions or beampatterns")
    plot.set_defaults(run=run_plot)
    pictures = plot.add_subparsers(required=True, dest="picture", metavar="PICTURE")
    spectrograms = pictures.add_parser("spectrograms", help="the mixture and its sources")
    turns = pictures.add_parser("turns", help="who speaks when, over their waveforms")
    directions = pictures.add_parser("directions", help="who sat where, seen from above")
    beampatterns = pictures.add_parser("beampatterns", help="the paper's Figure 2")
    for picture, seconds in (
        (spectrograms, 30),
        (turns, 300),
        (directions, 300),
        (beampatterns, 30),
    ):
        _add_files(picture, "the recording", "FILE", "a .png, .svg or .pdf file")
        picture.add_argument(
            "--seconds", type=float, default=seconds, help=f"how much to use (default: {seconds})"
        )
    _add_method_options(spectrograms)
    _add_method_options(turns)
    add_rig_options(directions)
    _add_method_options(directions)
    beampatterns.add_argument(
        "--spacing", type=float, required=True, metavar="METRES", help="between microphones"
    )
    beampatterns.add_argument("--lateral-bins", type=int, default=2, metavar="L", help="default: 2")
    return parser


def _add_files(parser: ArgumentParser, inputs: str, output_name: str, output: str) -> None:
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT", help=inputs)
    _add_output(parser, output_name, output)
    parser.add_argument(
        "--example", action="store_true", help="use the recording that comes with mbica"
    )
    parser.add_argument(
        "--join", action="store_true", help="the inputs are microphones or recorders of one event"
    )


def _add_output(parser: ArgumentParser, name: str, meaning: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=name, help=meaning)
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs")


def _add_method_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("method").add_argument
    add("--method", choices=_core.Method.__members__, default="auto", help="default: auto")
    add("--sources", type=int, dest="n_sources", metavar="N", help="default: counted by auto")
    add("--channels", type=_channel_list, metavar="LIST", help="those to use, such as 1,3-5")
    add(
        "--no-denoise",
        action="store_false",
        dest="denoise",
        help="share the noise among the sources",
    )
    add("--dereverb", action="store_true", help="drop each source's late echoes")
    add("--window-length", type=int, metavar="SAMPLES", help="default: chosen by auto, else 128 ms")
    add("--hop-length", type=int, metavar="SAMPLES", help="default: a quarter of the window")
    add("--lateral-bins", type=int, metavar="L", help="default: 1 for mbica and submbica")
    add("--subsample", type=int, metavar="F", help="default: 2 for submbica")
    add("--linear", action="store_true", help="keep auto to one fixed filter")
    add("--threads", type=int, metavar="N", help="default: all cores")
    add("--backend", choices=["cpp", "numpy"], default="cpp", help="numpy is the slow reference")


def _channel_list(text: str) -> list[int]:
    """People count from 1, and the library from 0."""
    channels: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r" *([1-9]\d?)(?:-([1-9]\d?))? *", part)
        if not match or not (span := range(int(match[1]) - 1, int(match[2] or match[1]))):
            raise ArgumentTypeError(f"{text!r} is not like 1,3-5, counted from 1")
        channels += span
    return channels
