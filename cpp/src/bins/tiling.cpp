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
        Lanes re, im;
        for (int l = 0; l < kLanes; ++l) {
          re.lane[l] = spectrum[offsets[l]].real();
          im.lane[l] = spectrum[offsets[l]].imag();
        }
        samples[0] = re;
        samples[1] = im;
      }
    }
  }
}

}  // namespace mbica::detail
