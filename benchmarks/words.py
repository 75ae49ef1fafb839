"""Talker-attributed word errors with Whisper: examples/transcribe.py against the raw microphone.

People move, and there is noise. The raw microphone is given the true turns, and mbica nothing. The
reference is model-labelled: the same model's transcript of each talker's dry speech. The score is
meeteval's cpWER, in which the words of a spare or a missed talker are all errors.
It needs: pip install ".[benchmark,words]". Its corpus is voices/*.flac, a minute each.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import soundfile
import torch
from meeteval.wer import combine_error_rates, cp_word_error_rate
from transformers import AutoTokenizer

import drawn
from harness import print_table, start
from scenes import RATE, Array, example_speech

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
from transcribe import Recogniser, Span, Text, transcribe, transcribe_talker, whisper

MODEL = "openai/whisper-base"
SCENES = {  # and their seconds
    "one talker, a ring, 5 dB SNR": (drawn.Setting("ring", 1, snr_db=5), 28),
    "three talkers, two microphones, 15 dB SNR": (drawn.Setting("pair", 3, snr_db=15), 45),
    "four talkers, a ring, 10 dB SNR": (drawn.Setting("ring", 4, snr_db=10, busy=True), 45),
}
SEEDS = 7_004_000, 4  # far from those that the scene model is fitted on


def with_true_turns(
    signals: Iterable[Array], scene: drawn.Drawn, recognise: Recogniser, scratch: Path
) -> list[list[Text]]:
    """signals: where each talker is listened for."""
    subtitles = []
    for talker, signal in enumerate(signals):
        soundfile.write(scratch, signal, RATE, "FLOAT")
        turns = [Span(start_s, end_s) for who, start_s, end_s in scene.turns if who == talker]
        subtitles.append(list(transcribe_talker(scratch, turns, recognise)))
    return subtitles


def transcripts(
    scene: drawn.Drawn, recognise: Recogniser, normalise: Callable[[str], str]
) -> list[list[str]]:
    """Each talker's words: in the reference, at the raw microphone, and from mbica."""
    with TemporaryDirectory() as folder:
        scratch, raw = Path(folder, "scene.wav"), [scene.mixture[:, 0]] * len(scene.dry)
        found = [with_true_turns(x, scene, recognise, scratch) for x in (scene.dry, raw)]
        soundfile.write(scratch, scene.mixture, RATE, "FLOAT")
        found.append(list(transcribe(scratch, recognise, threads=1).values()))
    return [[normalise(" ".join(text.words for text in own)) for own in one] for one in found]


# Each talker's words are in order already.
score_cpwer = partial(cp_word_error_rate, reference_sort=False, hypothesis_sort=False)


def main() -> None:
    args = start(
        __doc__,
        ("--seeds", {"type": int, "nargs": 2, "default": SEEDS, "metavar": ("FIRST", "COUNT")}),
    )
    torch.set_num_threads(1)
    recognise = whisper(MODEL, "en", by_word=False)
    normalise = AutoTokenizer.from_pretrained(MODEL).normalize
    speech = example_speech()
    if args.corpus:
        speech = [soundfile.read(path)[0] for path in sorted(args.corpus.glob("voices/*.flac"))]
    rows = []
    for name, (setting, seconds) in SCENES.items():
        scores = []
        for seed in range(args.seeds[0], sum(args.seeds)):
            scene = drawn.draw(setting, seconds, seed, speech)
            reference, *found = transcripts(scene, recognise, normalise)
            scores.append([score_cpwer(reference, words) for words in found])
            errors = ", ".join(f"{score.errors} of {score.length}" for score in scores[-1])
            print(f"{name}, seed {seed}: {errors}", file=sys.stderr)
        raw, ours = (combine_error_rates(*column) for column in zip(*scores, strict=True))
        rows.append([name, raw.length, 100 * raw.error_rate, 100 * ours.error_rate])
    print_table(["scene", "words", "raw microphone, true turns", "mbica"], rows, digits=0)


if __name__ == "__main__":
    main()
