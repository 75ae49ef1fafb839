// For hosts with their own STFT: spectra in, matrices out.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

#include "mbica/options.hpp"

namespace mbica {

// A view of one-sided spectra, from 0 Hz to half the sample rate. Strides count complex numbers.
struct Spectra {
  const std::complex<float>* data = nullptr;
  int frames = 0;
  int bins = 0;
  int channels = 0;
  std::ptrdiff_t frame_stride = 0;
  std::ptrdiff_t bin_stride = 0;
  std::ptrdiff_t channel_stride = 0;

  // data[frame][bin][channel]
  static Spectra interleaved(const std::complex<float>* data, int frames, int bins, int channels) {
    return {data, frames, bins, channels, std::ptrdiff_t{bins} * channels, channels, 1};
  }
  // data[channel][frame][bin]
  static Spectra planar(const std::complex<float>* data, int frames, int bins, int channels) {
    return {data, frames, bins, channels, bins, 1, std::ptrdiff_t{frames} * bins};
  }
};

// In bin k, source n is the sum over channels m of demixing(k, n, m) times that channel, and its
// image at channel m is mixing(k, m, n) times the source. The sources are aligned across bins.
struct Matrices {
  int bins = 0;
  int sources = 0;
  int channels = 0;
  std::vector<std::complex<float>> demixing_data;  // [source][channel][bin]
  std::vector<std::complex<float>> mixing_data;    // [source][channel][bin]

  Matrices(int bin_count, int source_count, int channel_count)
      : bins(bin_count),
        sources(source_count),
        channels(channel_count),
        demixing_data(index(0, sources, 0)),
        mixing_data(demixing_data.size()) {}

  std::size_t index(int bin, int source, int channel) const {
    return static_cast<std::size_t>(source * channels + channel) * bins + bin;
  }
  const std::complex<float>& demixing(int bin, int source, int channel) const {
    return demixing_data[index(bin, source, channel)];
  }
  const std::complex<float>& mixing(int bin, int channel, int source) const {
    return mixing_data[index(bin, source, channel)];
  }
};

// The linear stage of any method. The options for the window, hop and Wiener stage play no part.
MBICA_API Matrices estimate_matrices(Spectra spectra, int sample_rate, const Options& options = {});

}  // namespace mbica
