#include "bins/tiling.hpp"

namespace mbica::detail {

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

void gather(const Kernels& kernels, const Spectra& spectra, const Selection& selection,
            const Tiling& tiling, int tile, Lanes* samples) {
  for (const auto& [offset, step] : selection) {
    std::ptrdiff_t offsets[kLanes];
    for (int l = 0; l < kLanes; ++l)
      offsets[l] = tiling.nearest_bin(tile + offset, l) * spectra.bin_stride;
    const int columns = 1 + (spectra.frames - 1) / step;
    for (int m = 0; m < spectra.channels; ++m) {
      const auto* first = reinterpret_cast<const float*>(spectra.data + m * spectra.channel_stride);
      kernels.pick_bins({first, 2 * spectra.frame_stride * step}, columns, offsets,
                        2 * spectra.channels, samples + 2 * m);
    }
    samples += std::ptrdiff_t{2} * columns * spectra.channels;
  }
}

}  // namespace mbica::detail
