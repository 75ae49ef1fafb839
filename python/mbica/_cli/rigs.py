"""Ways to say on the command line where the microphones are."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace

import numpy as np
from numpy.typing import NDArray


def add_rig_options(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--spacing", type=_length_m, metavar="METRES", help="a line along +x, evenly spaced")
    add(
        "--ring",
        type=_length_m,
        metavar="METRES",
        help="a ring of this radius: the first at +x, and on anticlockwise",
    )
    add(
        "--positions",
        type=_positions_m,
        metavar="LIST",
        help='x,y or x,y,z of each in metres, such as "0,0 0.1,0 0,0.1"',
    )


def positions_m(args: Namespace, channels: int) -> NDArray[np.float64]:
    """(channels, 3)"""
    steps, zeros = np.arange(channels), np.zeros(channels)
    if args.spacing:
        return np.column_stack([args.spacing * steps, zeros, zeros])
    if args.ring:
        rim_m = args.ring * np.exp(2j * np.pi * steps / channels)
        return np.column_stack([rim_m.real, rim_m.imag, zeros])
    if len(args.positions) != channels:
        raise ValueError(
            f"--positions has {len(args.positions)} microphones, and the recording {channels}"
        )
    return np.array(args.positions)


def _length_m(text: str) -> float:
    if not 0 < (metres := _number(text)) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a positive number of metres")
    return metres


def _positions_m(text: str) -> list[list[float]]:
    places = [[*map(_number, place.split(","))] for place in text.split()]
    if not all(len(place) in (2, 3) and all(map(math.isfinite, place)) for place in places):
        raise ArgumentTypeError(f'{text!r} is not like "0,0 0.1,0 0,0.1", in metres')
    return [[*place, 0.0][:3] for place in places]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
