"""Random scenes of people who sway, lean, turn and walk, on many rigs and in many noises.

Every seed gives another. The scene model is fitted on these, and tested on other seeds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from . import people, rigs, sounds
from .acoustics import RATE, STEP, Array, Room
from .sounds import Generator, at_unit_power, log_uniform


@dataclass(frozen=True)
class Setting:
    rig: str
    talkers: int
    decay_s: float = 0.35
    snr_db: float = 25
    restlessness: float = 1  # 0 holds everybody still
    at_once: bool = False
    walks: bool = False  # the first talker does
    change: str = ""  # half way: "seat", "bump" or "gain"
    music: int = 0  # so many of the talkers are instruments, which play throughout
    bursts: bool = False  # all are test signals
    busy: bool = False  # the noise comes and goes, and things clatter
    apart_deg: float | None = None  # from each neighbour; by default they spread out
    last_db: float = 0  # the last talker's level against the others'
    hiss: float = 0  # the microphones' own noise, against the room's
    radio: bool = False  # the last talker speaks throughout


@dataclass(frozen=True)
class Drawn:
    mixture: Array  # (samples, channels)
    images: Array  # (talkers, samples, channels)
    dry: Array  # (talkers, samples)
    turns: list[people.Turn]
    rate: int = RATE


def any_setting(rng: Generator) -> Setting:
    rig = str(rng.choice(list(rigs.RIGS), p=list(rigs.RIGS.values())))
    own, at_once = rig in rigs.OWN_MICROPHONES, rng.random() < 0.2
    odds = np.array([0 if own or at_once else 22, 32, 24, 13, 5, 3, 0.5, 0.5])
    odds[4 if at_once or rig not in ("ring", "line") else 8 :] = 0
    talkers = 1 + int(rng.choice(len(odds), p=odds / odds.sum()))
    noisy = not own and rng.random() < (0.5 if talkers == 1 else 0.25 if talkers == 2 else 0.05)
    restlessness = rng.uniform(0.3, 1.4) * (rng.random() < (0.4 if at_once else 0.8))
    return Setting(
        rig,
        talkers,
        decay_s=log_uniform(*((0.2, 0.7) if own or rng.random() < 0.8 else (0.05, 1.7)), rng),
        snr_db=rng.uniform(-3, 10) if noisy else rng.uniform(10, 32) + 10 * (own or at_once),
        restlessness=restlessness,
        at_once=at_once,
        walks=bool(restlessness and not own and rng.random() < (0.3 if talkers <= 3 else 0.05)),
        change=str(rng.choice(["", "seat", "bump", "gain"], p=[0.85, 0.05, 0.04, 0.06])),
        music=int(rng.integers(1, talkers + 1) if at_once else 1)
        * (rng.random() < 0.05 + 0.15 * at_once),
        bursts=rng.random() < 0.03,
        busy=rng.random() < (0.85 if noisy else 0.45),
    )


def hard_setting(rng: Generator) -> Setting:
    """What is rare in `any_setting`, and so needs more examples."""
    rig = str(rng.choice(["pair", "head", "line", "ring"], p=[0.3, 0.1, 0.25, 0.35]))
    usual = Setting(
        rig,
        int(rng.choice([2, 3, 4], p=[0.5, 0.33, 0.17])),
        decay_s=log_uniform(0.12, 0.8, rng),
        snr_db=rng.uniform(12, 40),
        restlessness=rng.uniform(0.2, 1.2) * (rng.random() < 0.3),
        busy=rng.random() < 0.2,
    )
    neighbours = log_uniform(10, 50, rng)
    match rng.choice(6, p=[0.45, 0.17, 0.15, 0.06, 0.08, 0.09]):
        case 0:
            noisy, unequal, close = rng.random(3) < [0.3, 0.3, 0.6]
            return replace(
                usual,
                at_once=True,
                snr_db=rng.uniform(2, 12) if noisy and usual.talkers == 2 else usual.snr_db,
                last_db=-rng.uniform(3, 14) * (unequal and not noisy),
                apart_deg=neighbours if close else None,
            )
        case 1:
            return replace(usual, talkers=int(rng.integers(2, 6)), apart_deg=neighbours * 1.2)
        case 2:
            return replace(usual, change="seat")
        case 3:
            return replace(usual, change="bump")
        case 4:
            return replace(usual, rig="ring", talkers=int(rng.integers(5, 9)))
    return replace(usual, radio=True, last_db=-rng.uniform(0, 10), music=int(rng.integers(2)))


def lecture_setting(rng: Generator) -> Setting:
    """Somebody walks, which only a long scene shows well."""
    while (setting := any_setting(rng)).at_once or setting.rig in rigs.OWN_MICROPHONES:
        pass
    talkers, restlessness = int(rng.choice([1, 1, 2, 2, 3])), rng.uniform(0.6, 1.3)
    return replace(
        setting,
        talkers=talkers,
        walks=True,
        restlessness=restlessness,
        change="",
        music=0,
        snr_db=rng.uniform(10, 32),
    )


def bench_setting(rng: Generator) -> Setting:
    """As experiments have it: white noise, and a talker who never stops or several in a row."""
    alone = rng.random() < 0.8
    return Setting(
        str(rng.choice(["pair", "line", "ring", "head"] if alone else ["pair", "line"])),
        1 if alone else int(rng.integers(4, 7)),
        decay_s=log_uniform(0.15, 1.2 if alone else 0.45, rng),
        snr_db=rng.uniform(0, 20 if rng.random() < 0.5 else 55) if alone else rng.uniform(15, 35),
        restlessness=float(alone and rng.random() < 0.25),
        at_once=alone,
        apart_deg=None if alone else rng.uniform(20, 35),
        hiss=float(rng.choice([0, 1, 30])),
    )


def _seat(
    setting: Setting, size_m: Array, steps: int, rng: Generator
) -> tuple[Array, Array, float]:
    """The rig's centre, everybody's path (talkers, steps, 3), and the way that the rig looks."""
    own, count = setting.rig in rigs.OWN_MICROPHONES, setting.talkers
    centre_m = np.r_[size_m[:2] * rng.uniform(0.4, 0.6, 2), rng.uniform(0.72, 1.2)]
    in_front = setting.rig in ("head", "coincident", "line", "pair") and rng.random() < 0.75
    in_front |= not own and rng.random() < 0.15
    apart = (
        rng.uniform(1.4, 3) / max(count, 3)
        if in_front
        else 2 * np.pi / max(count, rng.integers(2, 5))
    )
    facing = rng.uniform(0, 2 * np.pi)
    if in_front and count <= 2:
        apart *= rng.uniform(0.8, 2)
    if setting.apart_deg:
        apart = np.radians(setting.apart_deg)
    angles = facing + apart * (
        rng.permutation(count) - (count - 1) / 2 + rng.uniform(-0.2, 0.2, count)
    )
    reach_m = (
        rng.uniform(0.7, 1.1) if own else log_uniform(0.8, 1.4 if rng.random() < 0.7 else 3, rng)
    )
    seats_m = centre_m + rigs.heading(angles) * reach_m * rng.uniform(0.8, 1.25, (count, 1))
    seats_m[:, 2] = rng.normal(1.2, 0.05, count)
    restlessness = setting.restlessness * (0.5 if setting.rig == "desks" else 1)
    paths_m = np.array([seat + people.fidget(steps, restlessness, rng) for seat in seats_m])
    if setting.walks:
        turn, nearness = people.stroll(steps, 1, rng).T
        turn *= rng.uniform(0.5, 2.5) if count == 1 else apart * rng.uniform(0.3, 0.65)
        metres = rng.uniform(1.3, 2) + nearness * rng.uniform(0, 0.5)
        paths_m[0] = centre_m + rigs.heading(angles[0] + turn) * metres[:, None]
        paths_m[0, :, 2] = 1.6
    if setting.change == "seat" and not own:
        gap = angles.max() + apart * rng.uniform(0.5, 1) if count > 1 else rng.uniform(0, 7)
        paths_m[-1, steps // 2 :] += centre_m + rigs.heading(gap) * reach_m - seats_m[-1]
    return centre_m, np.clip(paths_m, 0.25, size_m - 0.25), facing


def _noise(
    setting: Setting,
    room: Room,
    speech: Sequence[Array],
    hum: Sequence[Array],
    samples: int,
    rng: Generator,
) -> tuple[Array, Array]:
    """The lasting noise at unit power, and any clatter as loud as a talker at its distance."""
    channels, steps, _ = room.microphones.places_m.shape

    def from_somewhere(sound: Array) -> Array:
        place_m = np.tile(room.size_m * rng.uniform(0.03, 0.97, 3), (steps, 1))
        return room.hear(sound, place_m, np.zeros_like(place_m))

    def looped(recordings: Sequence[Array]) -> Array:
        recording = recordings[rng.integers(len(recordings))]
        return at_unit_power(np.resize(np.roll(recording, rng.integers(len(recording))), samples))

    def one_kind(count: int, babble: float) -> Array:
        kind = sounds.rumble((count, samples), rng)
        if hum and rng.random() < 0.25:
            kind = 0.2 * kind + np.array([looped(hum) for _ in range(count)])
        elif rng.random() < babble:
            crowd = [sum(looped(speech) for _ in range(max(4, 16 // count))) for _ in range(count)]
            kind = rng.uniform(0.2, 1) * kind + at_unit_power(np.array(crowd))
        return sounds.swelling(kind, rng) if setting.busy and rng.random() < 0.6 else kind

    noise = at_unit_power(room.surround(one_kind(channels, babble=0.35)))
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        noise += at_unit_power(from_somewhere(one_kind(1, babble=0.15)[0])) * log_uniform(
            0.3, 2, rng
        )
    noise = at_unit_power(noise) + rng.standard_normal(noise.shape, "f4") * log_uniform(
        0.01, 0.4, rng
    )
    if setting.hiss:
        noise += setting.hiss * rng.standard_normal(noise.shape, "f4")
    clatter = np.zeros_like(noise)
    for _ in range(setting.busy * rng.integers(3)):
        clatter += from_somewhere(sounds.clatter(samples, rng)) * log_uniform(0.2, 3, rng)
    return at_unit_power(noise), clatter


def _perform(
    setting: Setting, speech: Sequence[Array], samples: int, rng: Generator
) -> tuple[Array, list[people.Turn]]:
    """Everybody's dry sound, (talkers, samples), and the turns."""
    seconds, speaking = samples / RATE, setting.talkers - max(setting.music, setting.radio)
    turns = [(n, 0.0, seconds) for n in range(0 if setting.at_once else speaking, setting.talkers)]
    if speaking and not setting.at_once:
        turns += people.converse(speaking, seconds, rng)
    dry = np.zeros((setting.talkers, samples), "f4")
    for n, chosen in enumerate(np.resize(rng.permutation(len(speech)), setting.talkers)):
        if n >= setting.talkers - setting.music:
            voice = sounds.music(samples, rng)
        elif setting.bursts:
            voice = sounds.bursts(samples, rng)
        else:
            voice = people.as_another_voice(speech[chosen], rng)
        spans_s = sorted(turn[1:] for turn in turns if turn[0] == n)
        behind = 0.5 if n >= speaking and not setting.at_once else 1
        dry[n] = people.speak(voice, spans_s, samples, rng) * behind * 10 ** rng.uniform(-0.2, 0.2)
    dry[-1] *= 10 ** (setting.last_db / 20)
    return dry, sorted(turns, key=lambda turn: turn[1])


def draw(
    setting: Setting, seconds: float, seed: int, speech: Sequence[Array], hum: Sequence[Array] = ()
) -> Drawn:
    """`speech` holds a recording of each voice, and `hum` any of empty rooms, all at 16 kHz."""
    rng, samples = np.random.default_rng(seed), round(seconds * RATE)
    steps = samples // STEP + 1
    size_m = rng.uniform([3.8, 3.5, 2.4], [9, 7, 3.3])
    centre_m, bodies_m, facing = _seat(setting, size_m, steps, rng)
    microphones = rigs.place(setting.rig, centre_m, bodies_m, facing, rng)
    if setting.change == "bump" and setting.rig not in rigs.OWN_MICROPHONES:
        later, turn = microphones.places_m[:, steps // 2 :], rng.normal(0, 0.3)
        spin = np.array([rigs.heading(turn), rigs.heading(turn + np.pi / 2), [0, 0, 1]])
        later[:] = (later - centre_m) @ spin + centre_m + rng.normal(0, 0.05, 3) * [1, 1, 0]
    room = Room(size_m, setting.decay_s, microphones, rng)

    dry, turns = _perform(setting, speech, samples, rng)
    images = []
    for sound, body_m in zip(dry, bodies_m, strict=True):
        inwards = np.arctan2(*(centre_m - body_m).T[1::-1])
        turning = setting.restlessness * (0.3 if setting.rig == "desks" else 0.6)
        facings = rigs.heading(inwards + people.poses(turning, 4, steps, rng)[:, 0])
        images.append(room.hear(sound, body_m + 0.09 * facings, facings))
    images = np.array(images)

    noise, clatter = _noise(setting, room, speech, hum, samples, rng)
    level = images.sum(0).std()
    mixture = images.sum(0) + clatter + noise * level * 10 ** (-setting.snr_db / 20)
    spread_db = 4 if setting.rig in ("scattered", *rigs.OWN_MICROPHONES) else 1
    gains_db = np.repeat(rng.normal(0, spread_db, (len(mixture), 1)), steps, axis=1)
    if setting.change == "gain":
        gains_db[rng.integers(len(mixture)), steps // 2 :] += rng.choice([-1, 1]) * rng.uniform(
            3, 10
        )
        gains_db = gaussian_filter1d(gains_db, log_uniform(1, 100, rng), axis=1)
    gains = np.repeat(0.03 / level * 10 ** (gains_db / 20), STEP, axis=1)[:, :samples].astype("f4")
    return Drawn((mixture * gains).T.astype("f4"), (images * gains).swapaxes(1, 2), dry, turns)
