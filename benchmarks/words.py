"""Word error rates with openai/whisper-base: the raw microphone against mbica's outputs.

The reference is model-labelled: it is the same model's transcript of each talker's dry speech.
Every transcript is paired with one talker, in the way that gives the fewest errors. The words of
an output that is left over are all insertions, and those of a talker who is left over deletions.
It needs: pip install ".[benchmark,words]"
"""

from pathlib import Path

import jiwer
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import mbica
from harness import print_table, start
from scenes import RATE, Array, mix, room, take_turns, voices

MODEL = "openai/whisper-base"
MOST_TOKENS = 110  # ends a transcript that loops
SCENES = {  # talkers, microphones, in turns, reverberation in seconds, SNR in dB
    "meeting: three in turns, two microphones": (3, 2, True, 0.3, 20),
    "noisy: two at once, four microphones": (2, 4, False, 0.3, 10),
    "noisy: one talker, four microphones": (1, 4, False, 0.5, 5),
}
VARIANTS = {"default": {}, "denoise=False": {"denoise": False}, "dereverb=True": {"dereverb": True}}


class Recogniser:
    def __init__(self) -> None:
        self._processor = WhisperProcessor.from_pretrained(MODEL)
        self._model = WhisperForConditionalGeneration.from_pretrained(MODEL)

    def __call__(self, signals: Array) -> list[str]:
        """(count, samples) of up to 30 s. One gain serves all, so a quiet output stays quiet."""
        scaled = list(0.5 * signals / np.abs(signals).max())
        features = self._processor(scaled, sampling_rate=RATE, return_tensors="pt").input_features
        with torch.inference_mode():
            tokens = self._model.generate(features, language="en", max_new_tokens=MOST_TOKENS)
        texts = self._processor.batch_decode(tokens, skip_special_tokens=True)
        return [self._processor.tokenizer.normalize(text) for text in texts]


def count_errors(references: list[str], transcripts: list[str]) -> int:
    def distance(reference: str, transcript: str) -> int:
        if not reference or not transcript:
            return len((reference + transcript).split())
        found = jiwer.process_words(reference, transcript)
        return found.substitutions + found.deletions + found.insertions

    table = np.array(
        [
            [distance(a, b) for b in transcripts + [""] * len(references)]
            for a in references + [""] * len(transcripts)
        ]
    )
    return int(table[linear_sum_assignment(table)].sum())


def error_rates(
    name: str, mixtures: int, corpus: Path | None, recognise: Recogniser
) -> list[float]:
    """In percent: the raw microphone, then each variant."""
    talkers, mics, in_turns, reverberation_s, snr_db = SCENES[name]
    responses = room(reverberation_s, tuple(np.linspace(-50, 50, talkers)), mics, 0.1)
    words, errors = 0, np.zeros(1 + len(VARIANTS))
    for seed in range(mixtures):
        speech = voices(talkers, 24 if in_turns else 9, seed, corpus)
        speech = take_turns(speech, 4, seed)[0] if in_turns else speech
        mixture, references = mix(speech, responses, snr_db).mixture, recognise(speech)
        outputs = [
            mbica.separate(mixture, RATE, **options).sources for options in VARIANTS.values()
        ]
        errors += [count_errors(references, recognise(x)) for x in (mixture.T[:1], *outputs)]
        words += len(" ".join(references).split())
    return [words, *(100 * errors / words)]


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 4, "help": "of each scene"}))
    recognise = Recogniser()
    rows = ([name, *error_rates(name, args.mixtures, args.corpus, recognise)] for name in SCENES)
    print_table(["scene", "words", "raw microphone", *VARIANTS], rows, digits=0)


if __name__ == "__main__":
    main()
