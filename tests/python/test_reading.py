"""Files as users really save them."""

import os
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import mbica
from conftest import ROOT, decode, encode, read_all
from mbica._files.reading import AudioFiles
from scenes import sdr_db


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", depth) for depth in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((kind, "PCM_24") for kind in ("WAVEX", "RF64", "W64", "FLAC", "AIFF", "CAF")),
        ("OGG", "VORBIS"),
        ("MP3", "MPEG_LAYER_III"),
    ],
)
def test_formats_are_read_as_soundfile_reads_them(recording, format, subtype):
    path = recording("sound", subtype=subtype, format=format)
    audio = AudioFiles([path])
    np.testing.assert_allclose(audio.read(), soundfile.read(path)[0], atol=1e-5)
    assert not audio.notes


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_the_usual_depths_are_read_to_the_bit(recording, subtype):
    samples = np.random.default_rng(0).uniform(-1.1, 1.1, (70_001, 3))
    path = recording(samples=samples, subtype=subtype)
    assert np.array_equal(decode(path)[0], soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize(
    ("suffix", "codec"), [("wv", "wavpack"), ("ac3", "ac3"), ("wma", "wmav2"), ("aac", "aac")]
)
def test_formats_that_only_ffmpeg_writes(tmp_path, suffix, codec):
    tones = 0.3 * np.sin(2 * np.pi * np.outer(np.arange(48_000), [440, 1000]) / 48_000)
    samples, notes = decode(
        encode(tmp_path / f"a.{suffix}", [tones], 48000, codec, bit_rate=192_000)
    )
    levels = np.abs(np.fft.rfft(samples[12_000:36_000], axis=0)) / 12_000
    np.testing.assert_allclose(levels[[220, 500]], 0.3 * np.eye(2), atol=0.02)
    assert not notes


@pytest.mark.parametrize(("rate", "channels"), [(8000, 3), (44100, 9), (192000, 32)])
def test_rates_and_channel_counts(recording, rate, channels):
    samples = np.random.default_rng(0).normal(size=(70_000, channels)).astype(np.float32)
    audio = AudioFiles([recording(samples=samples, rate=rate)])
    assert (audio.sample_rate, audio.channels) == (rate, channels)
    assert np.array_equal(audio.read(), samples)


@pytest.mark.parametrize("name", ["phone.m4a", "camera.mp4"])
def test_what_phones_and_cameras_save_separates(talk, tmp_path, name):
    with av.open(tmp_path / name, "w") as file:
        video = file.add_stream("mpeg4", 1, width=16, height=16) if "camera" in name else None
        # The newest FFmpeg's default coder leaves little of the difference between the channels.
        audio = file.add_stream("aac", talk.rate, {"aac_coder": "twoloop"}, bit_rate=160_000)
        if video:
            file.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        frame = av.AudioFrame.from_ndarray(talk.mixture.T.copy(), "fltp", "stereo")
        frame.sample_rate, frame.pts = talk.rate, 0
        file.mux(audio.encode(frame) + audio.encode())
    images = read_all(mbica.separate_file(tmp_path / name, tmp_path, images=True))
    assert sdr_db(talk.images, images) > 14


@pytest.mark.parametrize(
    "name",
    [
        *("a b.WAV", "http:x.wav", "100%d [1]*.wav", "-é語.mp3", "x.raw", "no_suffix"),
        os.fsdecode(b"\xff.wav"),
    ],
)
def test_any_file_name(recording, clean, name):
    written = mbica.separate_file(recording(name), "out")
    assert written[0] == Path("out", f"{Path(name).stem}_source1.wav")
    assert np.array_equal(read_all(map(os.fsencode, written)), clean.sources)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts threads in /proc")
def test_reading_leaves_no_thread_to_hang_a_forked_child(recording):
    path = recording("talk.flac", subtype="PCM_16", format="FLAC")
    before = set(Path("/proc/self/task").iterdir())
    for _ in AudioFiles([path]).pieces():
        assert set(Path("/proc/self/task").iterdir()) <= before


def test_tags_that_are_not_utf8(talk, tmp_path):
    path = tmp_path / "tagged.wav"
    with soundfile.SoundFile(path, "w", talk.rate, 2) as file:
        file.title = "caf?"
        file.write(talk.mixture)
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert np.array_equal(AudioFiles([path]).read(), soundfile.read(path)[0])


def test_joined_files_that_are_in_step_equal_one_file(recording, talk, clean):
    left, right = (recording(f"{n}.wav", talk.mixture[:, n]) for n in (0, 1))
    assert np.array_equal(read_all(mbica.separate_file([left, right], "out")), clean.sources)


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "not audio"), (b"hello" * 99, "not audio"), (b"RIFX", "not audio")],
)
def test_other_files_are_refused(tmp_path, content, words):
    (tmp_path / "x.wav").write_bytes(content)
    with pytest.raises(ValueError, match=words):
        mbica.separate_file(tmp_path / "x.wav", tmp_path)


PUBLIC = sorted(p for p in (ROOT.parent / "shared/formats").glob("*.[wf][al][va]*"))


@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.name)
def test_public_format_files_where_present(path, tmp_path):
    samples = AudioFiles([path]).read()
    if path.name not in ("12-bit.flac", "no-sample-count.flac"):  # soundfile cannot read these
        np.testing.assert_allclose(samples, soundfile.read(path, always_2d=True)[0], atol=1e-7)
    if path.suffix == ".flac" and samples.shape[1] == 2:
        sources = read_all(mbica.separate_file(path, tmp_path, denoise=False, images=True))[..., 0]
        np.testing.assert_allclose(sources.sum(axis=0), samples[:, 0], atol=1e-5)
