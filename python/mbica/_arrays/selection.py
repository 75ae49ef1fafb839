"""Which bins and frames feed each bin's ICA: the paper's equations 4 and 5."""

from typing import NamedTuple


class Block(NamedTuple):
    """Every `frame_step`-th frame of the bin `offset` away. Past an edge, the edge bin."""

    offset: int
    frame_step: int


def select_bins(lateral_bins: int, subsample: int) -> list[Block]:
    """The blocks of the data matrix. ICA ignores their order, so the centre bin comes first."""
    offsets = range(-lateral_bins, lateral_bins + 1)
    return [Block(0, 1), *(Block(offset, subsample) for offset in offsets if offset)]
