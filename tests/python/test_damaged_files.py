"""No sound is lost or shifted in silence, whatever state a file is in."""

import re
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

import mbica
from conftest import decode, encode, read_all, relative_error


def patch(path, marker, offset, content):
    data = bytearray(path.read_bytes())
    at = data.index(marker) + offset
    data[at : at + len(content)] = content
    path.write_bytes(data)


@pytest.mark.parametrize("stated_bytes", [0, 4 * 48_000, 0xFFFFFFFF])
def test_a_header_that_was_never_updated_loses_nothing(recording, talk, stated_bytes):
    path = recording(subtype="PCM_16")
    expected = decode(path)[0]
    patch(path, b"data", 4, struct.pack("<I", stated_bytes))
    patch(path, b"RIFF", 4, struct.pack("<I", min(stated_bytes + 36, 0xFFFFFFFF)))
    samples, notes = decode(path)
    assert np.array_equal(samples, expected)
    assert list(notes) == ["wrong_header"] * (stated_bytes < 0xFFFFFFFF)


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"ID3\4" + bytes(99), b"TAG" + bytes(125)])
def test_metadata_after_the_samples_is_not_sound(recording, talk, tail):
    path = recording()
    path.write_bytes(path.read_bytes() + tail)
    samples, notes = decode(path)
    assert np.array_equal(samples, talk.mixture) and not notes


@pytest.mark.parametrize(
    "format", ["WAV", "RF64", "W64", "AIFF", "AU", "CAF", "FLAC", "MP3", "mka", "mxf", "avi"]
)
def test_a_file_that_is_cut_short_gets_a_note(recording, talk, format):
    if format.isupper():
        path = recording(subtype=None, format=format)
    else:
        video = "mpeg2video" if format == "mxf" else None
        path = encode(f"talk.{format}", [talk.mixture], 48000, "pcm_s16le", video)
    whole, notes = decode(path)
    assert not notes
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    samples, notes = decode(path)
    assert "cut_short" in notes
    np.testing.assert_allclose(samples[:-2000], whole[: len(samples) - 2000], atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_one_flipped_bit_in_flac_becomes_silence_in_its_place(recording, seed):
    path = recording(subtype="PCM_16", format="FLAC")
    whole, content = decode(path)[0], bytearray(path.read_bytes())
    content[np.random.default_rng(seed).integers(200, len(content) * 0.8) if seed else 200] ^= 4
    path.write_bytes(content)
    samples, notes = decode(path)
    start_s, end_s = map(float, re.search(r"(\S+) to (\S+) s", notes["hole"].message).groups())
    wrong = np.flatnonzero((samples != whole).any(axis=1))
    assert not samples[wrong].any() and end_s - start_s < 0.8
    np.testing.assert_allclose(wrong[[0, -1]] / 16000, [start_s, end_s], atol=0.02)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.opus", "libopus"), ("a.m4a", "aac"), ("a.mp3", "libmp3lame"), ("a.ogg", None)],
)
def test_what_follows_a_hole_stays_in_time(recording, talk, name, codec):
    if codec:
        path = encode(name, [talk.mixture], talk.rate, codec, bit_rate=96_000)
    else:
        path = recording(name, subtype="VORBIS", format="OGG")
    whole, content = decode(path)[0], bytearray(path.read_bytes())
    content[len(content) * 2 // 5 : len(content) * 2 // 5 + 1500] = bytes(1500)
    path.write_bytes(content)
    samples, notes = decode(path)
    assert "hole" in notes and samples.shape == whole.shape
    assert relative_error(samples[-len(whole) // 5 :], whole[-len(whole) // 5 :]) < 0.1
    with pytest.warns(mbica.ChannelWarning, match="is damaged from"):
        mbica.separate_file(path, "out")


@pytest.mark.parametrize(("suffix", "width"), [("mov", 1), ("mkv", 1), ("mxf", 1), ("mov", 2)])
def test_all_tracks_of_a_video_are_channels_in_order(tmp_path, suffix, width):
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (48_000, 4))
    tracks = np.hsplit(samples, 4 // width)
    found, notes = decode(
        encode(tmp_path / f"a.{suffix}", tracks, 48000, "pcm_s16le", "mpeg2video")
    )
    np.testing.assert_allclose(found, samples, atol=1e-4)
    assert f"has {4 // width} audio tracks" in notes["tracks"].message


def test_24_bits_in_32(recording, talk):
    path = recording(subtype="PCM_32", format="WAVEX")
    patch(path, b"fmt ", 26, struct.pack("<H", 24))
    assert np.array_equal(decode(path)[0], talk.mixture)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
@pytest.mark.parametrize("channels", range(3, 9))
def test_ogg_channels_keep_their_order(recording, subtype, channels):
    tones = 0.1 * np.sin(np.outer(np.arange(80_000), np.arange(2, channels + 2) / 200))
    path = recording(samples=tones, subtype=subtype, format="OGG")
    found = decode(path)[0][:: 3 if subtype == "OPUS" else 1]  # which decodes to 48 kHz
    assert (tones[:16000].T @ found[:16000]).argmax(axis=1).tolist() == list(range(channels))


@pytest.mark.parametrize(("rate", "channels"), [(32000, 2), (16000, 1)])
def test_a_change_in_mid_file_is_named(recording, talk, rate, channels):
    first = encode("a.aac", [talk.mixture], talk.rate, "aac").read_bytes()
    second = encode("b.aac", [talk.mixture[:, :channels]], rate, "aac").read_bytes()
    Path("a.aac").write_bytes(first + second)
    with pytest.raises(ValueError, match=f"to {channels} at {rate} Hz after 5.1"):
        mbica.separate_file("a.aac", "out")


def test_outputs_keep_a_broadcast_files_time_reference(recording):
    path, samples_since_midnight = recording(), 5_000_000_000
    bext = bytes(338) + struct.pack("<Q", samples_since_midnight) + bytes(256)
    content = path.read_bytes()
    body = b"WAVEbext" + struct.pack("<I", len(bext)) + bext + content[12:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    for output in mbica.separate_file(path, "out"):
        with av.open(output) as file:
            assert file.metadata["time_reference"] == str(samples_since_midnight)
        assert soundfile.info(output).frames == 80_000


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mov", "pcm_s16le"), ("a.mkv", "flac"), ("a.mp4", "aac")]
)
def test_outputs_start_with_a_videos_picture_and_have_no_padding(recording, talk, name, codec):
    path = encode(name, [talk.mixture[:32_000]], talk.rate, codec, "mpeg4", start_s=0.5)
    total = read_all(mbica.separate_file(path, "out", method="fdica")).sum(axis=0)
    padding = 0
    if codec == "aac":  # the newest FFmpeg counts it in the length that it states
        with av.open(str(path)) as file:
            padding = file.streams.audio[0].start_time + file.streams.audio[0].duration - 40_000
    assert relative_error(total, np.pad(talk.mixture[:32_000, 0], (8000, padding))) < 0.1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile secret.wav\n"),
        ("live.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:5,\nsecret.wav\n"),
    ],
)
def test_playlists_are_not_followed(recording, name, text):
    recording("secret.wav")
    Path(name).write_text(text)
    with pytest.raises(ValueError, match="not audio"):
        mbica.separate_file(name, "out")
