"""The plug-in's four-microphone form and its controls, in a real host."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from conftest import ROOT, needs, relative_error
from scenes import RATE, conversation, sdr_db

BUNDLES, LATENCY = ROOT / "build/release/lv2", 2048
pytestmark = needs(BUNDLES.exists() and shutil.which("lv2file"), "scripts/test and lv2file")


@pytest.fixture(scope="module")
def scene():
    return conversation(3, 4, 20, 0, None)


@pytest.fixture
def run(scene, tmp_path):
    soundfile.write(tmp_path / "in.wav", scene.mixture, RATE, "FLOAT")

    def with_controls(*controls):
        options = [word for control in controls for word in ("-p", f"{control}:1")]
        subprocess.run(
            ["lv2file", "-i", "in.wav", "-o", "out.wav", *options, "urn:mbica:separate4"],
            cwd=tmp_path,
            env=os.environ | {"LV2_PATH": f"{BUNDLES}:/usr/lib/lv2"},
            check=True,
        )
        return soundfile.read(tmp_path / "out.wav")[0][LATENCY:].T

    return with_controls


def test_four_microphones_give_the_talkers_unless_the_filters_are_held(scene, run):
    truth = scene.images[:, 11 * RATE : -LATENCY, 0]
    free = run()
    assert sdr_db(truth, free[:, 11 * RATE :]) > 10
    assert not run("hold")[1:].any()
    # A host that leaves the trigger on resets it once, and not in every block.
    assert np.array_equal(run("reset"), free)


def test_with_the_noise_kept_the_outputs_add_up(scene, run):
    heard = scene.mixture[:-LATENCY, 0]
    assert relative_error(run("keep_noise").sum(axis=0), heard) < 1e-3
    assert relative_error(run().sum(axis=0), heard) > 0.03
