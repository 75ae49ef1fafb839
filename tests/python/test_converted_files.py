"""Whole files that tools have cut, joined or tagged are read as they are, with no false alarm."""

from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from conftest import decode, encode, relative_error
from mbica._files.reading import AudioFiles

COPIED_TAGS = {
    "DURATION": "00:01:00.000000000",
    "iTunSMPB": " 00000000 00000840 00000000 00000000000EA600 00000000",
    "time_reference": "57600000",
}


def remux(source, target, keep=lambda packet: True, tags=None, **options):
    """As `ffmpeg -c copy` does it."""
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        new.metadata.update(tags or {})
        streams[-1].metadata.update(tags or {})
        for packet in old.demux():
            if packet.size and (packet.stream.type == "video" or keep(packet)):
                packet.stream = streams[packet.stream.index]
                new.mux(packet)
    return Path(target)


def start_s(packet):
    return packet.pts * packet.time_base


@pytest.mark.parametrize("states_a_length", [False, True])
@pytest.mark.parametrize(("first", "last"), [(0, 8192), (40_960, 61_440), (61_440, 80_000)])
def test_a_part_of_a_flac_file_is_just_that_part(recording, first, last, states_a_length):
    whole = recording(subtype="PCM_16", format="FLAC")
    expected = decode(whole)[0][first:last]
    if not states_a_length:  # as the segmenter leaves it when it encodes
        content = whole.read_bytes()
        whole.write_bytes(content[:22] + bytes(4) + content[26:])
    samples, notes = decode(remux(whole, "part.flac", lambda packet: first <= packet.pts < last))
    assert np.array_equal(samples, expected) and not notes


@pytest.mark.parametrize("lost_bytes", [1, 30, 1000, 5000, 20_000, 50_000])
def test_a_flac_file_from_ffmpeg_that_is_really_cut_short_gets_a_note(recording, lost_bytes):
    path = remux(recording(subtype="PCM_16", format="FLAC"), "copy.flac")
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    assert "of 5.00 s" in decode(path)[1]["cut_short"].message


@pytest.mark.parametrize("suffix", ["opus", "mka"])
def test_a_later_part_of_an_opus_file_is_not_cut_short(recording, talk, suffix):
    samples, notes = decode(encode(f"a.{suffix}", [talk.mixture], 16000, "libopus", start_s=40))
    assert len(samples) == pytest.approx(5 * 48000, abs=960) and not notes


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [
        *((suffix, "flac") for suffix in ("flac", "ogg", "mka")),
        *((suffix, "pcm_s16le") for suffix in ("caf", "nut")),
        ("mp3", "libmp3lame"),
        ("opus", "libopus"),
    ],
)
@pytest.mark.parametrize("samples_in_tag", ["EA600", "13000"])
def test_tags_that_ffmpeg_copied_change_nothing(recording, talk, suffix, codec, samples_in_tag):
    source = encode(f"source.{suffix}", [talk.mixture], talk.rate, codec)
    tags = {name: text.replace("EA600", samples_in_tag) for name, text in COPIED_TAGS.items()}
    audio = AudioFiles([remux(source, f"tagged.{suffix}", tags=tags)])
    assert np.array_equal(audio.read(), decode(remux(source, f"plain.{suffix}"))[0])
    assert audio.time_reference is None and not audio.notes


def test_matroska_from_a_pipe_is_not_held_to_a_copied_length(recording, talk):
    class Pipe:
        def __init__(self, file):
            self.write = file.write

    source = encode("source.mka", [talk.mixture], talk.rate, "pcm_s16le")
    with (
        Path("piped.mka").open("wb") as file,
        av.open(str(source)) as old,
        av.open(Pipe(file), "w", "matroska") as new,
    ):
        stream = new.add_stream_from_template(old.streams[0])
        stream.metadata.update(COPIED_TAGS)
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = stream
            new.mux(packet)
    samples, notes = decode("piped.mka")
    assert np.array_equal(samples, decode(source)[0]) and not notes


@pytest.mark.parametrize(("rate_before", "expected"), [(16000, 57_600_000), (48000, None)])
def test_a_time_reference_from_before_a_resampling_is_dropped(recording, rate_before, expected):
    tags = COPIED_TAGS | {"coding_history": f"A=PCM,F={rate_before},W=16,M=stereo"}
    path = remux(recording(subtype="PCM_16"), "copy.wav", tags=tags, write_bext="1")
    assert AudioFiles([path]).time_reference == expected


@pytest.mark.parametrize("name", ["call.webm", "call.mka", "video.mkv", "call.ogg"])
def test_a_calls_pauses_are_silence_and_only_damage_is_damage(recording, talk, name):
    video = "mpeg4" if "video" in name else None
    whole = encode("whole.mkv", [talk.mixture], talk.rate, "libopus", video, bit_rate=96_000)
    options = {"page_duration": "1"} if "ogg" in name else {"cluster_time_limit": "200"}
    path = remux(whole, name, lambda packet: not 1 < start_s(packet) < 2, **options)
    expected, (samples, notes) = decode(whole)[0], decode(path)
    assert not notes and not samples[52_000:92_000].any()
    assert relative_error(samples[120_000:230_000], expected[120_000:230_000]) < 0.01

    content = bytearray(path.read_bytes())
    content[len(content) * 3 // 5 : len(content) * 3 // 5 + 3000] = bytes(3000)
    path.write_bytes(content)
    assert 2.5 < decode(path)[1]["hole"].time_s < 4


@pytest.mark.parametrize("ends_early", [False, True])
def test_a_track_that_appears_midway_is_read_in_its_place(recording, ends_early):
    rate, sounds = 32000, 0.3 * np.sin(np.outer(np.arange(30 * 32000), [0.1, 0.23]))
    one, both = [sounds[:, :1]], [sounds[:, :1], sounds[:, 1:]]
    parts = [
        encode(f"{n}.ts", tracks, rate, "mp2", start_s=1 + 30 * n).read_bytes()
        for n, tracks in enumerate([one, both, one][: 2 + ends_early])
    ]
    Path("all.ts").write_bytes(b"".join(parts))
    samples, notes = decode("all.ts")
    assert "2 audio tracks" in notes["tracks"].message
    heard_s = np.flatnonzero(np.abs(samples[:, 1]) > 0.1)[[0, -1]] / rate
    np.testing.assert_allclose(heard_s, [30, 60], atol=0.1)
    assert len(samples) / rate == pytest.approx(30 * len(parts), abs=0.1)


@pytest.mark.parametrize("subtype", ["ALAC_16", "ALAC_20", "ALAC_24"])
@pytest.mark.parametrize("channels", range(2, 9))
def test_alac_in_caf_keeps_its_end_and_its_channels_order(recording, subtype, channels):
    tones = np.round(3000 * np.sin(np.outer(np.arange(20_001), np.arange(1, channels + 1) / 50)))
    samples, notes = decode(recording("a.caf", tones.astype("i2"), subtype=subtype, format="CAF"))
    assert np.array_equal(samples * 32768, tones) and not notes


def test_alac_in_caf_from_ffmpeg(recording, talk):
    samples, notes = decode(encode("a.caf", [talk.mixture], talk.rate, "alac"))
    assert np.array_equal(samples, talk.mixture) and not notes


def test_damage_in_alac_is_named_and_no_burst(recording):
    path = recording("a.caf", subtype="ALAC_16", format="CAF")
    whole, content = decode(path)[0], bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 15_000] = bytes(15_000)
    path.write_bytes(content)
    samples, notes = decode(path)
    assert list(notes) == ["hole"] and np.array_equal(samples[-20_000:], whole[-20_000:])
    assert np.array_equal(samples.any(axis=1) * whole.T, samples.T)


@pytest.mark.parametrize("kept", [0.5, 0.9])
def test_alac_in_caf_that_is_cut_short_gets_a_note(recording, talk, kept):
    path = recording("a.caf", subtype="ALAC_16", format="CAF")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    samples, notes = decode(path)
    assert "cut_short" in notes and len(samples) > (kept - 0.15) * len(talk.mixture)
    assert np.array_equal(
        samples[:-4096], decode(recording(subtype="PCM_16"))[0][: len(samples) - 4096]
    )


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(
            (kind, "PCM_16")
            for kind in ("AVR", "IRCAM", "MAT5", "NIST", "PVF", "SDS", "SVX", "VOC")
        ),
        ("PAF", "PCM_24"),
        ("WVE", "ALAW"),
        ("WAV", "G721_32"),
        ("WAV", "NMS_ADPCM_32"),
        ("AU", "G723_40"),
    ],
)
def test_rare_formats_are_read_as_soundfile_reads_them(recording, talk, format, subtype):
    path = recording("sound", talk.mixture[:, 0], 8000, subtype, format)
    samples, notes = decode(path)
    np.testing.assert_allclose(samples[:, 0], soundfile.read(path)[0], atol=1e-6)
    assert not notes
