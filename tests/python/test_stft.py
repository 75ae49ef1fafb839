import numpy as np
import pytest
from scipy.fft import rfft
from scipy.signal import get_window

from conftest import relative_error
from mbica import _core
from mbica._arrays.stft import Stft


def round_trip(stft, signal):
    out = np.full_like(signal, np.nan)
    stft.filter(lambda spectra, changed, *_: np.copyto(changed, spectra), out)
    return out


@pytest.mark.parametrize("seed", range(20))
def test_the_inverse_is_exact_for_any_window_hop_and_length(seed):
    rng = np.random.default_rng(seed)
    length = int(rng.integers(16, 3000))
    hop = int(rng.integers(length // 16, length // 2))
    signal = rng.normal(size=(3, rng.integers(1, 200_000))).astype(np.float32)
    window = (_core.Window.sine, _core.Window.hamming)[seed % 2]
    restored = round_trip(Stft([signal], window, length, hop), signal)
    np.testing.assert_allclose(restored, signal, atol=1e-5)


def test_frames_are_windowed_transforms_with_zeros_outside():
    signal = np.random.default_rng(0).normal(size=(1, 300)).astype(np.float32)
    starts = np.array([-48, 7, 290])
    padded = np.pad(signal[0], 64)
    expected = [np.fft.rfft(padded[s + 64 : s + 128] * get_window("hamming", 64)) for s in starts]
    found = Stft([signal], _core.Window.hamming, 64, 16).analyse(starts)[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("kernels", ["baseline", "avx2", "avx512"])
def test_the_fft_matches_scipys_at_every_kind_of_length(monkeypatch, kernels):
    if not _core.has_kernels(kernels):
        pytest.skip(f"this processor has no {kernels}")
    monkeypatch.setenv("MBICA_KERNELS", kernels)
    rng = np.random.default_rng(0)
    for length in [*range(16, 70), *range(96, 1700, 32), 509, 4001, 6144, 48_000, 65_537, 1 << 19]:
        signal = rng.normal(size=(1, length)).astype(np.float32)
        stft = Stft([signal], _core.Window.hamming, length, length // 2)
        expected = rfft(signal[0] * get_window("hamming", length))
        assert relative_error(stft.analyse(np.array([0]))[0, 0], expected) < 1e-6, length
        assert relative_error(round_trip(stft, signal), signal) < 1e-6, length
