#pragma once

#include "dsp/framing.hpp"
#include "mbica/spectra.hpp"

namespace mbica::detail {

// The frames that a stage has observed, for fitting to all of them at once.
class ObservedFrames {
 public:
  ObservedFrames(int slots, int channels, int bins)
      : channels_(channels), bins_(bins), rows_(slots, std::size_t{1} * channels * bins) {}

  void keep(int slot, Frame frame) {
    for (int m = 0; m < channels_; ++m) std::copy_n(frame[m], bins_, rows_[slot] + m * bins_);
  }
  OutputFrame operator[](int slot) { return {rows_[slot], bins_}; }
  Spectra first(int slots) const {
    return {rows_[0], slots, bins_, channels_, rows_.length(), 1, bins_};
  }
  void release() { rows_ = {}; }

 private:
  int channels_, bins_;
  Rows<std::complex<float>> rows_;
};

}  // namespace mbica::detail
