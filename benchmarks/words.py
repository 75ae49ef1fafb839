"""Word error rates with openai/whisper-base: the raw microphone against mbica's outputs.

The reference is model-labelled: it is the same model's transcript of each talker's dry speech.
Every transcript is paired with one talker, in the way that gives the fewest errors. The words of
an output that is left over are all insertions, and those of a talker who is left over deletions.
It needs: pip install ".[benchmark,words]"
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import jiwer
import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import mbica
from harness import print_table, start
from mbica import _core
from scenes import RATE, Array, mix, room, voices

MODEL = "openai/whisper-base"
MOST_TOKENS_PER_S = 6  # ends a transcript that loops
SCENES = {  # talkers, microphones, in turns, reverberation in seconds, SNR in dB
    "meeting: three in turns, two microphones": (3, 2, True, 0.3, 20),
    "noisy: two at once, four microphones": (2, 4, False, 0.3, 10),
    "noisy: one talker, four microphones": (1, 4, False, 0.5, 5),
}
VARIANTS = {"default": {}, "denoise=False": {"denoise": False}, "dereverb=True": {"dereverb": True}}


@cache  # one for each process
class Recogniser:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self._processor = WhisperProcessor.from_pretrained(MODEL)
        self._model = WhisperForConditionalGeneration.from_pretrained(MODEL)

    def __call__(self, signals: Array) -> list[str]:
        """(count, samples) of up to 30 s. One gain serves all, so a quiet output stays quiet."""
        scaled = list(0.5 * signals / np.abs(signals).max())
        features = self._processor(scaled, sampling_rate=RATE, return_tensors="pt").input_features
        most = MOST_TOKENS_PER_S * signals.shape[1] // RATE
        with torch.inference_mode():
            tokens = self._model.generate(features, language="en", max_length=most)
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


def in_two_turns(speech: Array) -> Array:
    """Cuts each talker at a quiet moment. The turns alternately overlap and leave a gap."""
    block, middle = RATE // 10, speech.shape[1] // 2
    near = speech[:, middle - 10 * block : middle + 10 * block].reshape(len(speech), -1, block)
    cuts = middle + (near.var(axis=2).argmin(axis=1) - 10) * block + block // 2
    halves = [np.split(talker, [cut]) for talker, cut in zip(speech, cuts, strict=True)]
    placed, start = np.zeros((len(speech), speech.size + RATE)), RATE // 2
    for turn, (half, talker) in enumerate(np.ndindex(2, len(speech))):
        piece = halves[talker][half]
        placed[talker, start : start + len(piece)] = piece
        start += len(piece) + (RATE // 2 if turn % 2 else -RATE // 2)
    return placed


def count_words(name: str, corpus: Path | None, seed: int) -> list[int]:
    """In one mixture: the words, then the errors of the raw microphone and of each variant."""
    talkers, mics, in_turns, reverberation_s, snr_db = SCENES[name]
    responses = room(reverberation_s, tuple(np.linspace(-50, 50, talkers)), mics, 0.1)
    speech, recognise = voices(talkers, 9, seed, corpus), Recogniser()
    speech = in_two_turns(speech) if in_turns else speech
    mixture, references = mix(speech, responses, snr_db).mixture, recognise(speech)
    outputs = [mbica.separate(mixture, RATE, **options).sources for options in VARIANTS.values()]
    errors = [count_errors(references, recognise(x)) for x in (mixture.T[:1], *outputs)]
    return [len(" ".join(references).split()), *errors]


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 12, "help": "of each scene"}))
    rows = []
    with ProcessPoolExecutor(_core.available_threads()) as pool:
        for name in SCENES:
            counts = pool.map(partial(count_words, name, args.corpus), range(args.mixtures))
            words, *errors = np.sum(list(counts), axis=0)
            rows.append([name, words, *(100 * count / words for count in errors)])
    print_table(["scene", "words", "raw microphone", *VARIANTS], rows, digits=0)


if __name__ == "__main__":
    main()
