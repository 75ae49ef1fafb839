"""What the networks are asked to predict, and the loops that fit them."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from drawn.acoustics import Array

from .networks import Crowd, Judge, Voicing

_VOICING_FRAMES = 96
_PAIRS_IN_BATCH = 12000


def _descend(network: nn.Module, next_loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(
        network.parameters(), rate, (0.9, 0.98), weight_decay=0.05, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        (loss := next_loss()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-500:]):.4f}", flush=True)


def fit_voicing(examples: list[tuple[Array, Array, Array]], steps: int) -> Voicing:
    torch.manual_seed(0)
    cues, voiced, evidence = (
        torch.from_numpy(np.concatenate(part)) for part in zip(*examples, strict=True)
    )
    network = Voicing(cues[::50])

    def next_loss() -> Tensor:
        frames = torch.randint(len(cues) - _VOICING_FRAMES, (32, 1)) + torch.arange(_VOICING_FRAMES)
        weights = evidence[frames].float().sqrt()
        # Loud noise is rarer here than in life.
        weights = weights * (3 - 2 * voiced[frames].float())
        return cross_entropy(network(cues[frames].float()), voiced[frames].float(), weights) / 5

    _descend(network, next_loss, steps, 4e-3)
    return network


def targets(example: dict[str, Array]) -> dict[str, Array]:
    shares = np.pad(example["shares"], ((0, 0), (0, 1)))
    second, first = np.sort(shares)[:, -2:].T
    clear = np.clip((first - second - 0.15) / 0.3, 0, 1)
    voice = np.clip((shares.sum(1) - 0.15) / 0.3, 0, 1)
    whose = shares**3 / (np.sum(shares**3, 1, keepdims=True) + 1e-12)
    size = np.sqrt(np.minimum(example["moments"], 8))
    weights = (0.1 + clear) * voice * size + 1e-6
    # Somebody who says little counts too.
    weights /= np.sqrt(whose @ (weights @ whose) + 2)
    found = {
        "kind": np.stack([clear, voice, example["crowded"], example["still"]], -1),
        "kind_weights": size[:, None] / size.mean(),
        "same": whose @ whose.T,
        "same_weights": np.outer(weights, weights)
        * (1 - np.eye(len(weights)))
        / (weights.mean() + 0.02) ** 2,
    }
    return {name: values.astype("f2") for name, values in found.items()}


def fit_judge(examples: list[dict[str, Array]], steps: int, start: Judge | None = None) -> Judge:
    torch.manual_seed(0)
    rng, by_size = np.random.default_rng(0), defaultdict(list)
    for example in examples:
        by_size[len(example["own"])].append(example | targets(example))
    some = examples[:: 1 + len(examples) // 500]
    network = start or Judge(
        torch.from_numpy(np.concatenate([example["own"] for example in some])),
        torch.from_numpy(np.concatenate([example["mutual"][0] for example in some])),
    )

    def part_loss() -> Tensor:
        size = len(examples[rng.integers(len(examples))]["own"])
        count = np.clip(_PAIRS_IN_BATCH // 3 // size**2, 1, 6)
        chosen = [by_size[size][i] for i in rng.integers(len(by_size[size]), size=count)]

        def batch(name: str) -> Tensor:
            return torch.from_numpy(np.stack([example[name] for example in chosen])).float()

        kind, same = network(batch("own"), batch("mutual"))
        return cross_entropy(same, batch("same"), batch("same_weights")) + cross_entropy(
            kind, batch("kind"), batch("kind_weights")
        )

    _descend(
        network, lambda: sum(part_loss() for _ in range(3)) / 3, steps, 1.5e-3 if start else 3e-3
    )
    return network


def fit_crowd(examples: list[tuple[Array, Array, bool]], steps: int) -> Crowd:
    torch.manual_seed(0)
    network = Crowd(torch.from_numpy(np.concatenate([cues[::100] for cues, _, _ in examples])))

    def next_loss() -> Tensor:
        chosen = (examples[i] for i in torch.randint(len(examples), (24,)))
        cues, frames, three = zip(*chosen, strict=True)
        lengths = np.array([int(own[-1]) + 1 for own in frames])
        places = [
            own + start for own, start in zip(frames, lengths.cumsum() - lengths, strict=True)
        ]
        points = torch.from_numpy(np.concatenate(cues)).float()
        odds = network(points, torch.from_numpy(np.concatenate(places)), torch.from_numpy(lengths))
        return cross_entropy(odds, torch.tensor(three).float())

    _descend(network, next_loss, steps, 1e-2)
    return network
