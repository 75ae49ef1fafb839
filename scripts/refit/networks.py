"""The networks, as the library runs them in voicing.cpp, judge.cpp and third_talker.cpp."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu


class Standardised(nn.Linear):
    """A first layer. It is saved with its inputs' means and spreads folded in."""

    def __init__(self, examples: Tensor, outputs: int) -> None:
        super().__init__(examples.shape[-1], outputs)
        self.register_buffer("mean", examples.float().mean(0))
        self.register_buffer("spread", examples.float().std(0) + 1e-3)

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward((inputs - self.mean) / self.spread)


def save(network: nn.Module, file: Path) -> None:
    words = []
    for layer in (module for module in network.modules() if isinstance(module, nn.Linear)):
        weights = layer.weight.detach().T
        bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()
        if isinstance(layer, Standardised):
            weights = weights / layer.spread[:, None]
            bias = bias - layer.mean @ weights.half().float()
        words += [
            np.array(weights.shape, ">u2"),
            torch.vstack([weights, bias]).numpy().astype(">f2"),
        ]
    file.write_bytes(b"".join(part.tobytes() for part in words))


class Voicing(nn.Module):
    def __init__(self, cues: Tensor, width: int = 48, depth: int = 4) -> None:
        super().__init__()
        self.first = Standardised(cues, width)
        self.taps = nn.ModuleList(nn.Linear(width, width, i % 3 == 1) for i in range(3 * depth))
        self.last = nn.Linear(width, 1)

    def forward(self, cues: Tensor) -> Tensor:
        """From (batch, frames, cues) to logits (batch, frames)."""
        state = relu(self.first(cues))
        for level in range(len(self.taps) // 3):
            reach, (before, now, after) = 2**level, self.taps[3 * level : 3 * level + 3]
            padded = pad(state, (0, 0, reach, reach))
            state = state + relu(
                before(padded[:, : -2 * reach]) + now(state) + after(padded[:, 2 * reach :])
            )
        return self.last(state)[..., 0]


class _Round(nn.Module):
    """Each sighting finds its neighbours, and each pair learns how alike their neighbours are."""

    HEADS, VALUES = 4, 12

    def __init__(self, width: int) -> None:
        super().__init__()
        self.look = nn.Linear(width, self.HEADS + self.VALUES)
        self.reflect = nn.Linear(3 * width + self.VALUES, width)
        self.sides = nn.Linear(width, 2 * width)
        self.from_pair = nn.Linear(width, width, bias=False)
        self.from_neighbours = nn.Linear(self.VALUES, width, bias=False)
        self.change = nn.Linear(width, width)
        nn.init.normal_(self.change.weight, std=0.03)

    def forward(self, own: Tensor, mutual: Tensor) -> tuple[Tensor, Tensor]:
        looks = self.look(mutual).permute(0, 3, 1, 2)
        attention = looks[:, : self.HEADS].softmax(-1)
        spread = attention.repeat_interleave(self.VALUES // self.HEADS, 1)
        between = (spread @ looks[:, self.HEADS :] @ spread.mT).permute(0, 2, 3, 1)
        everybody = own.mean(1, keepdim=True).expand_as(own)
        within = between.diagonal(dim1=1, dim2=2).mT
        own = own + relu(
            self.reflect(torch.cat([own, attention[:, 0] @ own, everybody, within], -1))
        )
        left, right = self.sides(own).chunk(2, -1)
        hidden = self.from_pair(mutual) + self.from_neighbours(between)
        return own, mutual + self.change(relu(hidden + left[:, :, None] + right[:, None]))


class Judge(nn.Module):
    def __init__(self, own: Tensor, mutual: Tensor, width: int = 32, rounds: int = 4) -> None:
        super().__init__()
        self.own = Standardised(own, 2 * width)
        self.own_state = nn.Linear(2 * width, width)
        self.mutual = Standardised(mutual, width)
        self.sides = nn.Linear(2 * width, 2 * width)
        self.rounds = nn.ModuleList(_Round(width) for _ in range(rounds))
        self.kind = nn.Linear(width, 4)
        self.same = nn.Linear(width, 1)

    def forward(self, own: Tensor, mutual: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: (batch, sightings, 4) of clear, voice, crowded and still; and of one talker."""
        own = relu(self.own(own))
        left, right = self.sides(own).chunk(2, -1)
        mutual = relu(self.mutual(mutual) + left[:, :, None] + right[:, None])
        own = self.own_state(own)
        for one_round in self.rounds:
            own, mutual = one_round(own, mutual)
        same = self.same(mutual)[..., 0]
        return self.kind(own), same + same.mT


class Crowd(nn.Module):
    USUAL_ONSETS, UNHEARD_FRAMES = 16, 10

    def __init__(self, cues: Tensor, width: int = 32) -> None:
        super().__init__()
        self.first = Standardised(cues, width)
        self.point = nn.Linear(width, width // 2)
        self.frame = nn.Linear(width // 2, width)
        self.whole = nn.Linear(width, width // 2)
        self.last = nn.Linear(width // 2, 1)

    def forward(self, cues: Tensor, frames: Tensor, lengths: Tensor) -> Tensor:
        """Logits (recordings,), from the points of recordings whose frames lie end to end."""
        points = relu(self.point(relu(self.first(cues))))
        sums = torch.zeros(int(lengths.sum()), points.shape[1]).index_add(0, frames, points)
        by_frame = relu(self.frame(sums / self.USUAL_ONSETS))
        wholes = torch.stack([own.sum(0) for own in by_frame.split(lengths.tolist())])
        return self.last(relu(self.whole(wholes / (lengths[:, None] + self.UNHEARD_FRAMES))))[:, 0]
