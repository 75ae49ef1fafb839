"""What a program can tell a separation, and what it can learn from one."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import mbica
from conftest import in_room, people, relative_error
from scenes import RATE, example_voices, mix, room, sdr_db, sdr_of_each_db, take_turns, voices


def in_order_db(images, estimates):
    return [sdr_db(image[None], own[None]) for image, own in zip(images, estimates, strict=True)]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_known_turns_number_the_sources(order):
    scene = people("ring", 3, 30)
    result = mbica.separate(
        scene.mixture, RATE, turns=[(order[n], a, b) for n, a, b in scene.turns]
    )
    assert min(in_order_db(scene.images, result.images[list(order)])) > 12


def test_rough_turns_that_miss_words_cost_little():
    scene, rng = people("ring", 3, 30), np.random.default_rng(0)
    rough = [
        (n, *sorted(np.add((a, b), rng.normal(0, 0.25, 2)))) for n, a, b in scene.turns if b - a > 1
    ]
    exact, found = (
        mbica.separate(scene.mixture, RATE, turns=turns).images for turns in (scene.turns, rough)
    )
    assert np.mean(in_order_db(scene.images, found)) > np.mean(in_order_db(scene.images, exact)) - 2


def test_known_turns_part_neighbours_through_a_long_recording_and_leave_gaps_silent():
    speech, turns = take_turns(voices(2, 80), 4)
    scene = mix(speech, room(0.3, (-2, 2), 2, 0.1), snr_db=30)
    result = mbica.separate(scene.mixture, RATE, turns=[(2 * n, a, b) for n, a, b in turns])
    assert min(in_order_db(scene.images, result.images[::2])) > 14
    assert abs(result.sources[1]).max() < 1e-3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"turns": []}, "empty"),
        ({"turns": [(0, 1)]}, "start_s"),
        ({"turns": [(8, 0, 1)]}, "a source in turns"),
        ({"turns": [(2, 0, 1)], "n_sources": 2}, "a source in turns"),
        ({"turns": [(0, 2, 1)]}, "runs from 2 to 1"),
        ({"turns": [(0, np.nan, 1)]}, "runs from"),
        ({"turns": [(0, 1000, 3000)]}, "within the recording"),
        ({"turns": [(0, 0, 1)], "method": "fdica"}, "need the method auto"),
        ({"talkers": "team.npz"}, "Talkers.load"),
        ({"shadows": [np.zeros((5, 2))]}, "shape"),
        ({"shadows": [np.full((5 * RATE, 2), np.nan)]}, "NaN"),
        ({"shadows": [np.zeros((5 * RATE, 2))], "dereverb": True}, "cannot follow dereverb"),
    ],
)
def test_knowledge_that_cannot_be_used_is_refused(talk, options, words):
    with pytest.raises(ValueError, match=words):
        mbica.separate(talk.mixture, RATE, **options)


@pytest.fixture(scope="module")
def parts():
    """Talkers 0 and 1, then 1 and 2, then 0 and 2."""
    scenes = []
    for seed, present in enumerate([[0, 1], [1, 2], [0, 2]]):
        speech = take_turns(example_voices(3, 20, seed)[present], 3, seed)[0]
        scenes.append(mix(speech, room(0.25, (-55, 0, 50), 2, 0.12)[present], snr_db=30))
    return scenes


@pytest.fixture(scope="module")
def first(parts):
    return mbica.separate(parts[0].mixture, RATE)


def test_people_keep_their_numbers_from_part_to_part(parts, first, tmp_path):
    def numbers(scene, result):
        assert sdr_of_each_db(scene.images, result.sources).min() > 15
        return list(np.argmax(scene.images[..., 0] @ result.sources.T, axis=1))

    a, b = numbers(parts[0], first)
    first.talkers.save(tmp_path / "team")
    second = mbica.separate(
        100 * parts[1].mixture, RATE, talkers=mbica.Talkers.load(tmp_path / "team")
    )
    second = replace(second, sources=second.sources / 100)
    assert numbers(parts[1], second) == [b, 2] and abs(second.sources[a]).max() < 1e-3
    third = mbica.separate(parts[2].mixture, RATE, talkers=second.talkers)
    assert numbers(parts[2], third) == [a, 2] and len(third.talkers) == 3
    assert [path.stat().st_size < 40_000 for path in tmp_path.iterdir()] == [True]


def test_people_who_move_are_known_again():
    scene = people("ring", 3, 30)
    earlier = mbica.separate(scene.mixture[: 18 * RATE], RATE)
    later = mbica.separate(scene.mixture[18 * RATE :], RATE, talkers=earlier.talkers)
    assert sdr_db(scene.images, np.concatenate([earlier.images, later.images], axis=1)) > 13


def test_talkers_from_another_rig_or_version_are_refused(first):
    with pytest.raises(ValueError, match="another rig: it had 2 channels"):
        mbica.separate(in_room(2, 4).mixture, RATE, talkers=first.talkers)
    for change, words in [
        ({"version": 2}, "version 2"),
        ({"listened": [0, 5]}, "damaged"),
        ({"sightings": -first.talkers.sightings}, "damaged"),
    ]:
        with pytest.raises(ValueError, match=words):
            mbica.separate(in_room(2, 2).mixture, RATE, talkers=replace(first.talkers, **change))


def test_a_damaged_file_of_talkers_is_refused_or_reads_the_same(first, tmp_path):
    first.talkers.save(path := tmp_path / "team.npz")
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in [
        *range(60),
        *range(len(whole) - 300, len(whole)),
        *rng.integers(len(whole), size=40),
    ]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert np.array_equal(mbica.Talkers.load(path).sightings, first.talkers.sightings)
        except ValueError as error:
            refused += "team.npz" in str(error)
    assert refused > 100


def test_a_file_of_talkers_runs_no_code(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "ran").mkdir, ()

    np.save(pickled := io.BytesIO(), np.array([Marker()]))
    with zipfile.ZipFile(tmp_path / "team.npz", "w") as file:
        file.writestr("version.npy", pickled.getvalue())
    with pytest.raises(ValueError, match="not a file of talkers"):
        mbica.Talkers.load(tmp_path / "team.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("at once", {}),
        ("at once", {"method": "submbica"}),
        ("turns", {}),
        ("turns", {"denoise": False}),
        ("long", {}),
        ("48 kHz", {}),
    ],
)
def test_shadows_add_up_to_the_sources_and_change_nothing(talk, kind, options):
    scene = talk
    if kind != "at once":
        speech = take_turns(voices(3, 80 if kind == "long" else 12), 2)[0]
        scene = mix(speech, room(0.25, (-55, 0, 50), 2, 0.12), snr_db=25)
        scene = scene.resampled(48000) if kind == "48 kHz" else scene
    mixture = scene.mixture + 0.002
    result = mbica.separate(
        mixture, scene.rate, shadows=[*scene.images, mixture - scene.images.sum(0)], **options
    )
    assert np.array_equal(result.sources, mbica.separate(mixture, scene.rate, **options).sources)
    assert relative_error(result.shadows.sum(axis=0), result.sources) < 1e-4
    energies = np.sort(result.shadows[:-1].var(axis=2), axis=0)
    assert (energies[-1] > 10 * energies[-2]).all()


@pytest.mark.parametrize("reverberation_s", [0.2, 0.5])
def test_delays_give_each_talkers_direction_on_a_ring_of_four(reverberation_s):
    import pyroomacoustics as pra

    size_m, degrees = [6, 5, 2.8], np.array([-150, -20, 100])
    absorption, order = pra.inverse_sabine(reverberation_s, size_m)
    box = pra.ShoeBox(size_m, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 25))
    positions_m = np.array([2.8, 2.4, 0.8]) + 0.032 * np.array(
        [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]]
    )
    box.add_microphone_array(positions_m.T)
    for angle in np.radians(degrees):
        box.add_source([2.8 + 1.2 * np.cos(angle), 2.4 + 1.2 * np.sin(angle), 1.2])
    box.compute_rir()
    responses = np.array([[response[:2000] for response in row] for row in box.rir]).swapaxes(0, 1)
    result = mbica.separate(mix(take_turns(voices(3, 15), 2)[0], responses, 20).mixture, RATE)
    assert (result.delays_s[:, 0] == 0).all()
    assert np.sort(mbica.azimuths(result.delays_s, positions_m)) == pytest.approx(degrees, abs=4)


def test_a_line_takes_its_left_side_and_a_dead_channel_has_no_delay():
    scene = mix(take_turns(voices(2, 10), 2)[0], room(0.2, (-40, 30), 3, 0.1), snr_db=30)
    with pytest.warns(mbica.ChannelWarning):
        result = mbica.separate(scene.mixture * [0, 1, 1], RATE)
    assert [(note.kind, note.channel) for note in result.notes] == [("dead_channel", 0)]
    assert np.isnan(result.delays_s[:, 0]).all()
    found = mbica.azimuths(result.delays_s, np.outer([-0.1, 0, 0.1], [1, 0, 0]))
    assert np.sort(found) == pytest.approx([60, 130], abs=5)
