#include "bins/tiling.hpp"

#include <cstdint>
#include <cstring>

namespace mbica::detail {
namespace {

using Quad = float __attribute__((vector_size(16)));

Quad two_numbers(const std::complex<float>* first, const std::complex<float>* second) {
  using Pair = std::uint64_t __attribute__((vector_size(16)));
  std::uint64_t a, b;
  std::memcpy(&a, first, sizeof a);
  std::memcpy(&b, second, sizeof b);
  return reinterpret_cast<Quad>(Pair{a, b});
}

}  // namespace

Selection select_bins(int lateral_bins, int subsample) {
  Selection selection{{0, 1}};
  for (int offset = -lateral_bins; offset <= lateral_bins; ++offset) {
    if (offset != 0) selection.push_back({offset, subsample});
  }
  return selection;
}

int count_columns(const Selection& selection, int frames) {
  int columns = 0;
  for (const Block& block : selection) columns += 1 + (frames - 1) / block.frame_step;
  return columns;
}

void gather(const Spectra& spectra, const Selection& selection, const Tiling& tiling, int tile,
            Lanes* samples) {
  for (const Block& block : selection) {
    std::ptrdiff_t offsets[kLanes];
    for (int l = 0; l < kLanes; ++l) {
      offsets[l] = tiling.nearest_bin(tile + block.offset, l) * spectra.bin_stride;
    }
    for (std::ptrdiff_t t = 0; t < spectra.frames; t += block.frame_step) {
      for (int m = 0; m < spectra.channels; ++m, samples += 2) {
        const auto* spectrum = spectra.data + t * spectra.frame_stride + m * spectra.channel_stride;
        // Four at a time, as whole numbers, takes half the loads of one part at a time.
#pragma GCC unroll 4
        for (int l = 0; l < kLanes; l += 4) {
          const Quad low = two_numbers(spectrum + offsets[l], spectrum + offsets[l + 1]),
                     high = two_numbers(spectrum + offsets[l + 2], spectrum + offsets[l + 3]);
          const Quad re{low[0], low[2], high[0], high[2]}, im{low[1], low[3], high[1], high[3]};
          std::memcpy(samples[0].lane + l, &re, sizeof re);
          std::memcpy(samples[1].lane + l, &im, sizeof im);
        }
      }
    }
  }
}

}  // namespace mbica::detail
