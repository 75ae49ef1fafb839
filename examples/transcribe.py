"""From a meeting's file to subtitles that say who speaks.

usage: python examples/transcribe.py meeting.m4a meeting.srt

It needs: pip install ".[words]". The first run downloads Whisper.
"""

import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

import mbica

RATE = 16000  # Whisper's
LONGEST_CLIP_S = 30  # and all that it hears at once
PADDING_S = 0.3
MOST_CHARACTERS = 80  # in a subtitle
MOST_TOKENS_PER_S = 10  # ends a transcript that loops


class Span(NamedTuple):
    start_s: float
    end_s: float


class Text(NamedTuple):
    start_s: float
    end_s: float
    words: str


Samples = NDArray[np.float32]
Recogniser = Callable[[Samples], list[Text]]
"""From a clip at RATE to its words, in order."""


def whisper(model: str, language: str | None, by_word: bool = True) -> Recogniser:
    """Timing whole phrases instead of words takes about half as long."""
    from transformers import logging, pipeline

    logging.set_verbosity_error()  # or it repeats its advice for every clip
    recognise = pipeline("automatic-speech-recognition", model)
    timestamps = "word" if by_word else True

    def words_in(clip: Samples) -> list[Text]:
        seconds = len(clip) / RATE
        options = {"num_beams": 1, "max_new_tokens": 10 + int(MOST_TOKENS_PER_S * seconds)}
        options |= {"language": language} if language else {}
        clip = 0.5 * clip / (np.abs(clip).max() or 1)
        found = recognise(clip, return_timestamps=timestamps, generate_kwargs=options)
        timed = [(*chunk["timestamp"], chunk["text"]) for chunk in found["chunks"]]
        # Whisper makes up words for the silence that fills its clip.
        return [Text(a or 0, b or seconds, words) for a, b, words in timed if (a or 0) < seconds]

    return words_in


def padded(turns: Iterable[Span], length_s: float) -> list[Span]:
    """A turn's edges may clip a word. Those that then touch become one."""
    spans: list[Span] = []
    for start_s, end_s in sorted(turns):
        start_s, end_s = max(0, start_s - PADDING_S), min(length_s, end_s + PADDING_S)
        if spans and start_s <= spans[-1].end_s:
            spans[-1] = Span(spans[-1].start_s, max(end_s, spans[-1].end_s))
        else:
            spans.append(Span(start_s, end_s))
    return spans


def in_clips(spans: Iterable[Span]) -> list[list[Span]]:
    """As many in each clip as fit, because Whisper guesses badly at a few words alone."""
    clips: list[list[Span]] = []
    room_s = 0.0
    for start_s, end_s in spans:
        parts = int(np.ceil((end_s - start_s) / LONGEST_CLIP_S))
        edges_s = np.linspace(start_s, end_s, parts + 1).tolist()
        for span in map(Span, edges_s, edges_s[1:]):
            if span.end_s - span.start_s > room_s:
                clips.append([])
                room_s = LONGEST_CLIP_S
            clips[-1].append(span)
            room_s -= span.end_s - span.start_s
    return clips


def transcribe_talker(path: Path, turns: Iterable[Span], recognise: Recogniser) -> Iterator[Text]:
    """The subtitles of a mono file, of which only the turns are heard."""
    rate = (info := soundfile.info(path)).samplerate
    for spans in in_clips(padded(turns, info.duration)):
        parts = [
            soundfile.read(path, start=int(start_s * rate), stop=int(end_s * rate), dtype="f4")[0]
            for start_s, end_s in spans
        ]
        clip = soxr.resample(np.concatenate(parts), rate, RATE)[: LONGEST_CLIP_S * RATE]
        yield from as_subtitles(recognise(clip), spans)


def as_subtitles(words: Iterable[Text], spans: list[Span]) -> list[Text]:
    """From the time of the joined spans back to the meeting's. No subtitle leaves its span."""
    ends_s = np.cumsum([end_s - start_s for start_s, end_s in spans])
    subtitles: list[Text] = []
    last_number = None
    for word in words:
        number = min(np.searchsorted(ends_s, (word.start_s + word.end_s) / 2), len(spans) - 1)
        shift_s = spans[number].end_s - ends_s[number]
        start_s, end_s = np.clip(np.add(word[:2], shift_s), *spans[number]).tolist()
        if number == last_number and len(subtitles[-1].words + word.words) <= MOST_CHARACTERS:
            subtitles[-1] = Text(subtitles[-1].start_s, end_s, subtitles[-1].words + word.words)
        else:
            subtitles.append(Text(start_s, end_s, word.words))
        last_number = number
    return subtitles


def transcribe(path: Path, recognise: Recogniser, **options: object) -> dict[str, list[Text]]:
    """Each talker's subtitles. It goes through files, so that an hour needs little memory."""
    with tempfile.TemporaryDirectory() as folder:
        sources = mbica.separate_file(path, folder, turns=True, **options)
        [rttm] = Path(folder).glob("*.rttm")
        turns: dict[str, list[Span]] = {}
        for line in rttm.read_text(encoding="utf-8").splitlines():
            _, _, _, start_s, length_s, _, _, source, *_ = line.split()
            turn = Span(float(start_s), float(start_s) + float(length_s))
            turns.setdefault(source, []).append(turn)
        return {
            f"Talker {n}": list(transcribe_talker(source, turns.get(f"source{n}", []), recognise))
            for n, source in enumerate(sources, 1)
        }


def format_srt(subtitles: dict[str, list[Text]]) -> str:
    def clock(seconds: float) -> str:
        minutes, ms = divmod(round(1000 * seconds), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02},{ms % 1000:03}"

    in_order = sorted((text, talker) for talker, own in subtitles.items() for text in own)
    return "".join(
        f"{n}\n{clock(start_s)} --> {clock(end_s)}\n{talker}: {' '.join(words.split())}\n\n"
        for n, ((start_s, end_s, words), talker) in enumerate(in_order, 1)
    )


def main() -> None:
    parser = ArgumentParser(description="Write a meeting's subtitles, with who speaks.")
    parser.add_argument("recording", type=Path, help="with two or more channels")
    parser.add_argument("subtitles", type=Path, help="the .srt file to make")
    parser.add_argument("--model", default="openai/whisper-base", help="a name or a folder")
    parser.add_argument("--language", help="such as en; by default it is guessed for each clip")
    args = parser.parse_args()
    try:
        if args.subtitles.exists():
            raise FileExistsError(f"{args.subtitles} exists already")
        args.subtitles.parent.mkdir(parents=True, exist_ok=True)
        subtitles = transcribe(args.recording, whisper(args.model, args.language))
        args.subtitles.write_text(format_srt(subtitles), encoding="utf-8")
    except (ValueError, OSError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
