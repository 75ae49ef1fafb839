import numpy as np
import pytest
from scipy.signal import get_window

from mbica import _core
from mbica._stft import Stft


@pytest.mark.parametrize("seed", range(20))
def test_the_inverse_is_exact_for_any_window_hop_and_length(seed):
    rng = np.random.default_rng(seed)
    length = int(rng.integers(16, 3000))
    hop = int(rng.integers(length // 16, length // 2))
    signal = rng.normal(size=(3, rng.integers(1, 200_000))).astype(np.float32)
    window = (_core.Window.sine, _core.Window.hamming)[seed % 2]
    restored = Stft([signal], window, length, hop).filter(3, lambda spectra: spectra)
    np.testing.assert_allclose(restored, signal, atol=1e-5)


@pytest.mark.parametrize(
    "analysed", [np.arange(-48, 70_000, 16), np.arange(-32, 30_000, 32), np.arange(-32, 70_000, 96)]
)
def test_reusing_analysed_frames_changes_nothing(analysed):
    signal = np.random.default_rng(0).normal(size=(8, 70_000)).astype(np.float32)
    stft = Stft([signal], _core.Window.sine, 64, 32)
    stft.analyse(analysed)
    np.testing.assert_allclose(stft.filter(8, lambda spectra: spectra), signal, atol=1e-5)


def test_frames_are_windowed_transforms_with_zeros_outside():
    signal = np.random.default_rng(0).normal(size=(1, 300)).astype(np.float32)
    starts = np.array([-48, 7, 290])
    padded = np.pad(signal[0], 64)
    expected = [np.fft.rfft(padded[s + 64 : s + 128] * get_window("hamming", 64)) for s in starts]
    found = Stft([signal], _core.Window.hamming, 64, 16).analyse(starts)[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)
