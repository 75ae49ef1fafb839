import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mbica
from conftest import peak_mb, read_all, relative_error
from mbica._files import riff, tags
from mbica._files.ahead import made_ahead
from scenes import RATE, example_voices, mix, room, sdr_db, take_turns, voices


def swapped_seconds(found, images):
    """Under the best pairing for the whole recording."""
    found = min((found, found[::-1]), key=lambda f: relative_error(f, images))
    straight, crossed = (
        ((f - images) ** 2).reshape(2, -1, 2 * RATE * 2).sum(axis=(0, 2))
        for f in (found, found[::-1])
    )
    return 2 * np.count_nonzero(straight > crossed)


def test_talkers_who_shift_score_like_short_clips(recording):
    places = [(-40, 30), (-20, 30), (-20, 55), (-55, 10)]
    scenes = [
        mix(voices(2, s, seed), room(0.25, at))
        for seed, (s, at) in enumerate(zip((18, 30, 20, 22), places, strict=True))
    ]
    mixture = np.concatenate([scene.mixture for scene in scenes])
    images = np.concatenate([scene.images for scene in scenes], axis=1)
    found = read_all(
        mbica.separate_file(recording(samples=mixture), "out", images=True, denoise=False)
    )

    clips = []
    for scene in scenes:  # cut where the talkers move, and paired with hindsight
        for span in np.array_split(
            np.arange(len(scene.mixture)), round(len(scene.mixture) / RATE / 10)
        ):
            clip = mbica.separate(scene.mixture[span], RATE, denoise=False).images
            clips.append(
                min((clip, clip[::-1]), key=lambda c: relative_error(c, scene.images[:, span]))
            )
    assert sdr_db(images, found) > sdr_db(images, np.concatenate(clips, axis=1)) - 1.5
    assert swapped_seconds(found, images) == 0
    np.testing.assert_allclose(found.sum(axis=0), mixture, atol=1e-5)


def test_talkers_keep_their_outputs_through_solos_and_silence(recording):
    seconds = np.arange(130 * RATE) / RATE
    active = [(seconds < 30) | (seconds > 116), (seconds < 10) | (seconds > 90)]
    scene = mix(voices(2, 130) * active, room(0.25, (-40, 30)), snr_db=200)
    found = read_all(
        mbica.separate_file(recording(samples=scene.mixture.round(6)), "out", images=True)
    )
    sounding = (seconds < 30) | (seconds >= 90)
    assert swapped_seconds(found[:, sounding], scene.images[:, sounding]) == 0
    assert sdr_db(scene.images, found) > 15


@pytest.mark.parametrize(
    ("speech", "seed", "microphones", "snr_db"), [(voices, 1, 2, 25), (example_voices, 9, 4, 13)]
)
def test_three_at_once_keep_their_outputs_throughout(speech, seed, microphones, snr_db):
    scene = mix(speech(3, 100, seed), room(0.3, (-60, 0, 55), microphones, 0.1), snr_db)
    found, owners = mbica.separate(scene.mixture, RATE).images[..., 0], []
    for start in range(2 * RATE, 100 * RATE, 24 * RATE):
        images = scene.images[:, start : start + 5 * RATE, 0]
        shares = found[:, start : start + 5 * RATE] @ images.T / (images**2).sum(axis=1)
        assert shares.max(axis=1).min() > 0.3
        owners.append(shares.argmax(axis=1).tolist())
    assert sorted(owners[0]) == [0, 1, 2] and owners == owners[:1] * len(owners)


def test_pieces_are_made_only_so_far_ahead_and_a_fault_comes_in_its_turn():
    made = []

    def pieces():
        for number in range(20):
            made.append(number)
            yield number
        raise OSError("damaged")

    threads, ahead = threading.active_count(), made_ahead(pieces(), 3)
    assert [next(ahead), next(ahead)] == [0, 1]
    ahead.close()
    assert len(made) <= 5 and threading.active_count() == threads

    ahead = made_ahead(pieces(), 3)
    assert [next(ahead) for _ in range(20)] == list(range(20))
    with pytest.raises(OSError, match="damaged"):
        next(ahead)


def test_seams_add_no_clicks(recording):
    scene = mix(voices(2, 50), room(0.25, (-40, 30))).resampled(8000).resampled(48000)
    sources = read_all(mbica.separate_file(recording(samples=scene.mixture, rate=48000), "out"))
    # The speech ends at 4 kHz, so a step at a seam would stand out in a high-order difference.
    assert (
        np.abs(np.diff(sources[:, :-4800], 6)).max()
        < 1.5 * np.abs(np.diff(scene.mixture[:, 0], 6)).max()
    )


def test_memory_does_not_grow_with_length(recording, talk):
    paths = [recording(f"{n}.wav", np.tile(talk.mixture, (n, 1))) for n in (24, 144)]
    short, long = (peak_mb("separate", path, "-o", "out") for path in paths)
    assert long < short + 30  # the long one's samples alone take 92 MB


def test_many_channels_at_the_highest_rate_fit_in_memory(recording):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((12 * 384_000, 2), np.float32)
    noise *= rng.exponential(size=(48, 2)).astype(np.float32).repeat(96_000, axis=0) / 50
    mixture = noise @ rng.normal(size=(2, 8)).astype(np.float32)
    mixture += rng.random(mixture.shape, np.float32) / 1000
    path = recording(samples=mixture, rate=384_000)
    assert peak_mb("separate", path, "-o", "out") < 3000


def test_a_stretch_that_cannot_be_separated_is_reported(recording, talk):
    mixture = np.tile(talk.mixture, (14, 1))
    mixture[: 40 * RATE, 1] = 0
    with pytest.warns(
        mbica.ChannelWarning, match="channel 2 is dead from 0 to 40 s|left unseparated"
    ):
        sources = read_all(mbica.separate_file(recording(samples=mixture), "out"))
    assert sdr_db(talk.images[..., 0], sources[:, -len(talk.mixture) :]) > 12


def test_a_microphone_that_comes_in_late_still_counts(recording):
    scene = mix(voices(3, 45), room(0.15, (-50, 0, 50), 3, 0.08))
    scene.mixture[: 13 * RATE, 0] = 0
    with pytest.warns(mbica.ChannelWarning, match="channel 1 is dead"):
        sources = read_all(mbica.separate_file(recording(samples=scene.mixture), "out"))
    # The sources are taken from the first microphone that works throughout.
    assert sdr_db(scene.images[:, -10 * RATE :, 1], sources[:, -10 * RATE :]) > 10


@pytest.mark.parametrize("seed", [1, 3])
def test_a_word_under_another_is_learnt_from_its_talkers_later_turns(seed):
    dry = example_voices(3, 100, seed)
    speech, word = take_turns(dry.copy(), 4, seed)[0], slice(10 * RATE, 107 * RATE // 10)
    speech[2, : 30 * RATE] = 0
    speech[2, word] = 0.7 * dry[2, 30 * RATE :][word]
    speech[0, 9 * RATE : 12 * RATE] = dry[0, 50 * RATE : 53 * RATE]
    scene = mix(speech, room(0.3, (-55, 0, 50), 4, 0.05), 30)
    result = mbica.separate(scene.mixture, RATE)
    own = result.images[(result.sources @ scene.images[2, :, 0]).argmax()]
    assert sdr_db(scene.images[2:, word], own[None, word]) > 9


def test_a_late_nan_is_refused_before_anything_is_written(recording, talk):
    mixture = np.tile(talk.mixture, (10, 1))
    mixture[-5, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        mbica.separate_file(recording(samples=mixture), "out")
    assert not Path("out").exists()


def test_outputs_too_large_for_wav_are_rf64(recording, clean, monkeypatch):
    monkeypatch.setattr(riff, "_LARGEST_WAV_BYTES", 1000)
    written = mbica.separate_file(recording(), "out")
    assert soundfile.info(written[0]).format == "RF64"
    assert tags.read_tag(written[0]).sources == 2
    assert np.array_equal(read_all(written), clean.sources)
    before = written[0].read_bytes()
    assert b"PEAK" not in before[:400]  # which would hold the time of day
    assert mbica.separate_file("talk.wav", "again")[0].read_bytes() == before
