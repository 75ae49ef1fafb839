"""Follow the talkers at a sound card, or in a file, with a meter for each in the terminal.

pip install "mbica[live]"
python examples/live.py --channels 2 --talkers 4
python examples/live.py --file meeting.flac --output talkers.wav
"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

import numpy as np
import soundfile
from numpy.typing import NDArray

import mbica

Block = NDArray[np.float32]
BLOCK_S = 0.05
METER_CELLS, METER_RANGE_DB = 30, 60


def from_file(path: str, paced: bool) -> tuple[int, int, Iterator[Block]]:
    """The rate, the channels, and (samples, channels) blocks."""
    about = soundfile.info(path)

    def blocks() -> Iterator[Block]:
        step, start_s = round(BLOCK_S * about.samplerate), time.monotonic()
        for count, block in enumerate(soundfile.blocks(path, step, dtype="float32")):
            if paced:
                time.sleep(max(0, start_s + count * BLOCK_S - time.monotonic()))
            yield block

    return about.samplerate, about.channels, blocks()


def from_sound_card(device: str | None, channels: int) -> tuple[int, int, Iterator[Block]]:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        sys.exit(f'a sound card needs PortAudio and pip install "mbica[live]": {error}')
    try:
        card = sounddevice.InputStream(
            device=int(device) if device and device.isdigit() else device,
            channels=channels,
            dtype="float32",
        )
    except (ValueError, sounddevice.PortAudioError) as error:
        sys.exit(f"{error}; python -m sounddevice lists the devices")

    def blocks() -> Iterator[Block]:
        with card:
            while True:
                yield card.read(round(BLOCK_S * card.samplerate))[0]

    return round(card.samplerate), channels, blocks()


def meter(number: int, sound: Block, active: bool, delay_s: float, spoken_s: float) -> str:
    if np.isnan(delay_s) and not spoken_s:
        return f"{number}  nobody"
    level_db = 10 * np.log10(np.mean(sound**2) + 1e-20)
    cells = int(np.clip(METER_CELLS * (1 + level_db / METER_RANGE_DB), 0, METER_CELLS))
    return (
        f"{number}{'*' if active else ' '} [{'#' * cells:{METER_CELLS}}]"
        f" delay {1000 * delay_s:+.2f} ms, spoke {spoken_s:.1f} s"
    )


def follow(stream: mbica.Stream, blocks: Iterator[Block], rate: int) -> Iterator[Block]:
    """Yields (talkers, samples). A terminal shows the meters live, and a pipe gets the last."""
    spoken_s, lines = np.zeros(stream.n_sources), []
    with suppress(KeyboardInterrupt):
        for block in blocks:
            talkers = stream.process(block)
            spoken_s += stream.active * len(block) / rate
            back_up = "\x1b[F" * len(lines)
            rows = zip(talkers, stream.active, stream.delays_s[:, -1], spoken_s, strict=True)
            lines = [meter(number, *row) for number, row in enumerate(rows, 1)]
            if sys.stdout.isatty():
                print(back_up + "".join(f"{line}\x1b[K\n" for line in lines), end="", flush=True)
            yield talkers
    if not sys.stdout.isatty():
        print(*lines, sep="\n")
    yield stream.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--file", help="play this in place of a sound card")
    parser.add_argument("--device", help="the sound card's number, or part of its name")
    parser.add_argument("--channels", type=int, default=2, help="of the sound card")
    parser.add_argument("--talkers", type=int, default=4, help="room for 1 to 8")
    parser.add_argument("--output", help="write the talkers here, a channel for each")
    args = parser.parse_args()
    if args.file:
        rate, channels, blocks = from_file(args.file, paced=sys.stdout.isatty())
    else:
        rate, channels, blocks = from_sound_card(args.device, args.channels)

    stream = mbica.Stream(rate, channels, args.talkers)
    with ExitStack() as files:
        if args.output:
            output = files.enter_context(soundfile.SoundFile(args.output, "w", rate, args.talkers))
        with suppress(KeyboardInterrupt):
            for talkers in follow(stream, blocks, rate):
                if args.output:
                    output.write(talkers.T)


if __name__ == "__main__":
    main()
