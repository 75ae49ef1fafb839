"""examples/transcribe.py, with a stand-in for Whisper."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mbica
from conftest import ROOT

sys.path.append(str(ROOT / "examples"))
import transcribe
from transcribe import Span, Text


def test_turns_are_padded_and_those_that_touch_become_one():
    turns = [Span(5, 9.9), Span(0.1, 1), Span(1.5, 2), Span(6, 7)]
    np.testing.assert_allclose(transcribe.padded(turns, 10), [(0, 2.3), (4.7, 10)])


def test_clips_hold_what_fits_and_a_long_turn_is_cut():
    clips = transcribe.in_clips([Span(0, 10), Span(50, 69), Span(70, 72), Span(100, 140)])
    assert clips == [[(0, 10), (50, 69)], [(70, 72), (100, 120)], [(120, 140)]]


def test_words_return_to_their_time_in_the_meeting(recording):
    def beeps(clip):
        """Each beep is a word, which is its pitch."""
        loud = np.abs(clip[: len(clip) // 160 * 160]).reshape(-1, 160).max(axis=1) > 0.1
        edges = 160 * np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2)
        pitches = [np.abs(np.fft.rfft(clip[a:b], 16000)).argmax() for a, b in edges]
        return [Text(*edge / 16000, f" {hz}") for edge, hz in zip(edges, pitches, strict=True)]

    times_s = np.arange(60 * 48000) / 48000
    sound = sum(
        np.sin(2 * np.pi * hz * times_s) * (np.abs(times_s - at_s) < 0.25)
        for at_s, hz in [(2, 300), (3, 400), (20, 999), (50, 500)]
    )
    turns = [Span(1.9, 3.1), Span(49.9, 50.1)]  # they clip the words, and one is nobody's
    found = list(transcribe.transcribe_talker(recording("a.wav", sound, 48000), turns, beeps))
    assert [text.words for text in found] == [" 300 400", " 500"]
    np.testing.assert_allclose([t[:2] for t in found], [(1.75, 3.25), (49.75, 50.25)], atol=0.02)


def test_a_long_turn_makes_several_subtitles():
    found = transcribe.as_subtitles([Text(n, n + 1, " word") for n in range(20)], [Span(100, 119)])
    assert found == [(100, 116, " word" * 16), (116, 119, " word" * 4)]


def test_srt_is_in_order_of_time():
    subtitles = {"Talker 1": [Text(3659.9996, 3661.5, " Bye.")], "Talker 2": [Text(1, 2, " Hi\n")]}
    assert transcribe.format_srt(subtitles) == (
        "1\n00:00:01,000 --> 00:00:02,000\nTalker 2: Hi\n\n"
        "2\n01:01:00,000 --> 01:01:01,500\nTalker 1: Bye.\n\n"
    )


def test_each_talker_gets_their_own_turns(recording, monkeypatch):
    def one_word(clip):
        return [Text(0.3, 0.4, " first")]

    monkeypatch.setattr(transcribe, "whisper", lambda model, language: one_word)
    monkeypatch.setattr(sys, "argv", ["transcribe", str(mbica.example.MEETING), "a.srt"])
    transcribe.main()
    turns = mbica.separate(*soundfile.read(mbica.example.MEETING)).turns
    first_s = {source: max(start_s, 0.3) for source, start_s, _ in reversed(turns)}
    expected = {f"Talker {n + 1}": [Text(s, s + 0.1, "first")] for n, s in first_s.items()}
    assert len(expected) == 3 and Path("a.srt").read_text() == transcribe.format_srt(expected)
    with pytest.raises(SystemExit):  # it may have been corrected by now
        transcribe.main()
