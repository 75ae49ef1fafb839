"""How often people who all speak at once are counted right, with nothing set."""

import warnings
from pathlib import Path

import numpy as np

import mbica
from harness import print_table, start
from scenes import RATE, mix, room, voices

SNRS_DB = (40, 15, 5)
CROWDS = [(2, 2), (3, 2), (2, 4), (3, 4)]  # talkers, microphones


def rooms_with(microphones: int, corpus: Path | None) -> list[np.ndarray]:
    """Responses (places, microphones, taps). The office keeps one place in each direction."""
    found = [room(decay_s, (-70, -35, 0, 35, 70), microphones, 0.1) for decay_s in (0.2, 0.4)]
    for name in ("office", "table", "hall") if corpus else ():
        responses = np.load(corpus / "rooms" / f"{name}.npy")
        found.append(responses[: 3 if name == "office" else None, :microphones])
    return found


def counted(
    talkers: int, rooms: list[np.ndarray], snr_db: float, seed: int, corpus: Path | None
) -> int:
    places = np.random.default_rng(seed).choice(rooms[seed % len(rooms)], talkers, replace=False)
    scene = mix(voices(talkers, 10, seed, corpus), places, snr_db)
    return len(mbica.separate(scene.mixture, RATE).sources)


def main() -> None:
    seeds = {"type": int, "nargs": 2, "default": (0, 50), "metavar": ("FIRST", "COUNT")}
    args = start(__doc__, ("--seeds", seeds))
    warnings.simplefilter("ignore")
    rows = []
    for talkers, microphones in CROWDS:
        rooms = rooms_with(microphones, args.corpus)
        rows.append([talkers, microphones])
        for snr_db in SNRS_DB:
            chosen = range(args.seeds[0], sum(args.seeds))
            counts = np.array([counted(talkers, rooms, snr_db, s, args.corpus) for s in chosen])
            rows[-1].append(f"{np.sum(counts == talkers)} ({np.sum(counts > talkers)})")
    print_table(["talkers", "microphones", *(f"{snr_db} dB SNR" for snr_db in SNRS_DB)], rows)


if __name__ == "__main__":
    main()
