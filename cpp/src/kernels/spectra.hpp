// Loops over the bins of one frame, whose spectra are interleaved complex numbers.
#pragma once

#include "algebra.hpp"
#include "shuffles.hpp"

namespace mbica::detail {
namespace {

inline Complex read_interleaved(const float* from) {
  const Vec low = read(from), high = read(from + kWidth);
  return {evens(low, high), odds(low, high)};
}

inline void write_interleaved(float* to, Complex value) {
  write(to, zip_low(value.re, value.im));
  write(to + kWidth, zip_high(value.re, value.im));
}

// kWidth bins from `first` on, or fewer at the end of a spectrum.
template <bool Whole>
struct BinGroup {
  int first, count;

  Complex get(const float* spectrum) const {
    if (Whole) return read_interleaved(spectrum + 2 * first);
    Complex value{};
    for (int i = 0; i < count; ++i) {
      value.re[i] = spectrum[2 * (first + i)];
      value.im[i] = spectrum[2 * (first + i) + 1];
    }
    return value;
  }
  void put(float* spectrum, Complex value) const {
    if (Whole) return write_interleaved(spectrum + 2 * first, value);
    for (int i = 0; i < count; ++i) {
      spectrum[2 * (first + i)] = value.re[i];
      spectrum[2 * (first + i) + 1] = value.im[i];
    }
  }
  Complex get(SpectrumRows<const float> rows, int row) const {
    return get(rows.first + row * rows.stride);
  }
  void put(SpectrumRows<float> rows, int row, Complex value) const {
    put(rows.first + row * rows.stride, value);
  }
};

template <class Body>
void for_bin_groups(int bins, Body body) {
  int first = 0;
  for (; first + kWidth <= bins; first += kWidth) body(BinGroup<true>{first, kWidth});
  if (first < bins) body(BinGroup<false>{first, bins - first});
}

void linear_image(SpectrumRows<const float> frame, const float* demixing, const float* mixing,
                  int channels, int bins, SpectrumRows<float> image) {
  for_bin_groups(bins, [&](auto group) {
    Complex source{};
    for (int m = 0; m < channels; ++m)
      source += group.get(demixing + 2 * m * bins) * group.get(frame, m);
    for (int m = 0; m < channels; ++m)
      group.put(image, m, group.get(mixing + 2 * m * bins) * source);
  });
}

}  // namespace
}  // namespace mbica::detail
