"""What follows a WAV file's samples is sound only if it is more of them."""

import struct
from pathlib import Path

import numpy as np
import pytest

from conftest import decode

SUBTYPES = ["PCM_16", "PCM_24", "FLOAT"]


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def ape_tag(with_header):
    item = struct.pack("<II", 300, 0) + b"Comment\0" + b"\xff\x7f" * 150

    def mark(flags):
        return b"APETAGEX" + struct.pack("<4I8x", 2000, len(item) + 32, 1, flags)

    return mark(0xA000_0000) + item + mark(0x8000_0000) if with_header else item + mark(0)


def with_sizes(content, riff_bytes, data_bytes=None):
    content = bytearray(content)
    struct.pack_into("<I", content, 4, riff_bytes)
    if data_bytes is not None:
        struct.pack_into("<I", content, content.index(b"data") + 4, data_bytes)
    return content


ID3V1 = b"TAG" + b"title".ljust(125)
IXML = chunk(b"iXML", b"<BWFXML>\xff\x7f" * 99)
TAGS = {
    "ape": ape_tag(True),
    "ape without header": ape_tag(False),
    "ape and id3v1": ape_tag(False) + ID3V1,
    "ape cut short": ape_tag(True)[:-50],
    "lyrics": b"LYRICSBEGIN" + b"la" * 99 + ID3V1,
    "padding": bytes(100_000),
}
CHUNKS = {
    "ixml": IXML,
    "name with a sign": chunk(b"\xa9nam", b"a title"),
    "name of no letters": chunk(b"\1\2\xfe\xff", b"\x7f" * 99) + IXML,
}


@pytest.mark.parametrize("subtype", SUBTYPES)
@pytest.mark.parametrize("name", TAGS | CHUNKS)
def test_what_a_tagger_appends_is_no_sound(recording, name, subtype):
    path = recording(subtype=subtype)
    expected = decode(path)[0]
    path.write_bytes(path.read_bytes() + (TAGS | CHUNKS)[name])
    samples, notes = decode(path)
    assert np.array_equal(samples, expected) and not notes


@pytest.mark.parametrize("subtype", SUBTYPES)
@pytest.mark.parametrize(
    ("name", "lost_bytes"), [*((name, 0) for name in CHUNKS), ("ixml", 500), ("ixml", 990)]
)
def test_chunks_that_the_header_counts_are_no_sound(recording, name, lost_bytes, subtype):
    path = recording(subtype=subtype)
    expected, content = decode(path)[0], path.read_bytes() + CHUNKS[name]
    path.write_bytes(with_sizes(content, len(content) - 8)[: len(content) - lost_bytes])
    samples, notes = decode(path)
    assert np.array_equal(samples, expected) and not notes


def test_a_chunk_of_any_name_may_precede_the_samples(recording, talk):
    path = recording()
    content = path.read_bytes().replace(b"data", CHUNKS["name with a sign"] + b"data", 1)
    path.write_bytes(with_sizes(content, 36, 0))  # which only our own reader mends
    assert np.array_equal(decode(path)[0], talk.mixture)


@pytest.mark.parametrize("subtype", [*SUBTYPES, "PCM_U8", "ALAW"])
@pytest.mark.parametrize(
    "junk",
    [b"<?xml version='1.0'?>\n" * 40, np.random.default_rng(0).bytes(880)],
    ids=["text", "random"],
)
def test_bytes_of_no_known_kind_are_left_out_with_a_note(recording, junk, subtype):
    path = recording(subtype=subtype)
    expected = decode(path)[0]
    path.write_bytes(path.read_bytes() + junk)
    samples, notes = decode(path)
    assert np.array_equal(samples, expected) and "ends in 880 bytes" in notes["junk"].message


@pytest.mark.parametrize("subtype", SUBTYPES)
@pytest.mark.parametrize("peak", [2e-4, 0.05, 1])
@pytest.mark.parametrize("riff_is_right", [False, True])
def test_sound_after_a_stale_header_is_never_taken_for_metadata(
    recording, talk, subtype, peak, riff_is_right
):
    path = recording(samples=talk.mixture * peak / np.abs(talk.mixture).max(), subtype=subtype)
    expected, content = decode(path)[0], path.read_bytes()
    header_bytes = content.index(b"data") + 8
    stride = (len(content) - header_bytes) // len(expected)
    for stated in np.random.default_rng(0).integers(0, 70_000, 60) * stride:
        riff_bytes = len(content) - 8 if riff_is_right else header_bytes + stated - 8
        path.write_bytes(with_sizes(content, riff_bytes, stated))
        assert np.array_equal(decode(path)[0], expected), stated


@pytest.mark.parametrize("stated_bytes", [0, 800, 0xFFFFFFFF])
def test_a_tag_on_an_unfinished_file_is_no_sound(recording, talk, stated_bytes):
    path = recording()
    path.write_bytes(with_sizes(path.read_bytes(), 36, stated_bytes) + TAGS["ape and id3v1"])
    assert np.array_equal(decode(path)[0], talk.mixture)


@pytest.mark.parametrize("between", [b"", IXML, ID3V1, TAGS["ape"]], ids=len)
def test_appended_files_are_read_as_one(recording, talk, between):
    parts = [
        recording("a.wav", talk.mixture[:30_001], subtype="PCM_16"),
        recording("b.wav", talk.mixture[30_001:50_000]),
        recording("c.wav", talk.mixture[50_000:], subtype="PCM_24", format="RF64"),
    ]
    Path("all.wav").write_bytes(between.join(path.read_bytes() for path in parts))
    samples, notes = decode("all.wav")
    assert np.array_equal(samples, np.concatenate([decode(path)[0] for path in parts]))
    assert list(notes) == ["appended"] and "3 WAV files" in notes["appended"].message


@pytest.mark.parametrize(
    ("other", "words"),
    [({"rate": 8000}, "to 2 at 8000 Hz after 5.00 s"), ({"subtype": "MS_ADPCM"}, "2 WAV files")],
)
def test_an_appended_file_that_does_not_fit_is_named(recording, other, words):
    Path("all.wav").write_bytes(recording().read_bytes() + recording(**other).read_bytes())
    with pytest.raises(ValueError, match=words):
        decode("all.wav")
