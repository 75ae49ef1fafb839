// Loops over the bins of one frame, whose spectra are interleaved complex numbers.
#pragma once

#include "algebra.hpp"
#include "shuffles.hpp"

namespace mbica::detail {
namespace {

inline Complex read_interleaved(const float* from) {
  const auto [re, im] = unzip(read(from), read(from + kWidth));
  return {re, im};
}

inline void write_interleaved(float* to, Complex value) {
  const auto [low, high] = zip(value.re, value.im);
  write(to, low);
  write(to + kWidth, high);
}

// kWidth bins from `first` on, or fewer at the end of a spectrum.
struct BinGroup {
  int first, count;

  [[gnu::always_inline]] Complex get(const float* spectrum) const {
    return count == kWidth ? read_interleaved(spectrum + 2 * first) : get_part(spectrum);
  }
  [[gnu::always_inline]] void put(float* spectrum, Complex value) const {
    count == kWidth ? write_interleaved(spectrum + 2 * first, value) : put_part(spectrum, value);
  }
  Complex get(SpectrumRows<const float> rows, int row) const {
    return get(rows.first + row * rows.stride);
  }
  void put(SpectrumRows<float> rows, int row, Complex value) const {
    put(rows.first + row * rows.stride, value);
  }

  [[gnu::cold, gnu::noinline]] Complex get_part(const float* spectrum) const {
    float padded[2 * kWidth] = {};
    for (int i = 0; i < 2 * count; ++i) padded[i] = spectrum[2 * first + i];
    return read_interleaved(padded);
  }
  [[gnu::cold, gnu::noinline]] void put_part(float* spectrum, Complex value) const {
    for (int i = 0; i < count; ++i) {
      spectrum[2 * (first + i)] = value.re[i];
      spectrum[2 * (first + i) + 1] = value.im[i];
    }
  }
};

inline BinGroup group_at(int first, int bins) {
  return {first, bins - first < kWidth ? bins - first : kWidth};
}

template <class Body>
void for_bin_groups(int bins, Body body) {
  for (int first = 0; first < bins; first += kWidth) body(group_at(first, bins));
}

// A complex number moves as one double, which takes half the loads.
void pick_bins(SpectrumRows<const float> spectra, int count, const std::ptrdiff_t* offsets,
               std::ptrdiff_t stride, Lanes* samples) {
  for_strips([&](auto strip) {
    for (std::ptrdiff_t t = 0; t < count; ++t) {
      const float* spectrum = spectra.first + t * spectra.stride;
      const auto pick = [&](int first_lane) {
        DoubleVec numbers;
#pragma GCC unroll 8
        for (int i = 0; i < kWidth / 2; ++i) {
          double number;
          __builtin_memcpy(&number, spectrum + 2 * offsets[first_lane + i], sizeof number);
          numbers[i] = number;
        }
        return reinterpret_cast<Vec>(numbers);
      };
      const auto [re, im] = unzip(pick(strip.lane), pick(strip.lane + kWidth / 2));
      store(strip(samples + t * stride), 0, {re, im});
    }
  });
}

// The minimal distortion principle: an output's image is the output times its mixing column.
void linear_images(const LinearModel& model, SpectrumRows<const float> frame,
                   SpectrumRows<float> images) {
  const int channels = model.channels;
  const SpectrumRows<const float> demixing{model.demixing, 2 * model.bins},
      mixing{model.mixing, 2 * model.bins};
  with_size(model.outputs, [&](auto n) {
    for_bin_groups(model.bins, [&](auto group) {
      Complex outputs[n.kCapacity] = {}, parts[n.kCapacity];
      for (int m = 0; m < channels; ++m) {
        const Complex heard = group.get(frame, m);
        for (int j = 0; j < n; ++j) outputs[j] += group.get(demixing, j * channels + m) * heard;
      }
      for (int m = 0; m < channels; ++m) {
        for (int j = 0; j < n; ++j) parts[j] = group.get(mixing, j * channels + m) * outputs[j];
        const float* share = model.shares.first + group.first;
        for (int source = 0; source < model.sources; ++source) {
          Complex sum{};
          for (int j = 0; j < n; ++j, share += model.shares.stride) sum += parts[j] * read(share);
          group.put(images, source * channels + m, sum);
        }
      }
    });
  });
}

}  // namespace
}  // namespace mbica::detail
