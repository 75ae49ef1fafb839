// The Wiener stage: takes out what the linear stage left of each source in the others' images.
//
// It works on a short window, in which talkers overlap far less than in the linear stage's long
// one. Each part is modelled as its own source plus a leak from every other, with one leakage per
// pair and bin. A source's variance is its part's power. Each part is then shared out among the
// sources in proportion to what the model expects of them, so their sum stays as it was.
#pragma once

#include <complex>

#include "buffer.hpp"
#include "kernels/kernels.hpp"

namespace mbica::detail {

class Wiener {
 public:
  using Complex = std::complex<float>;

  // One frame: [part][channel] spectra, `stride` apart. The parts are the linear stage's images
  // and, with spare microphones, its remainder. The last part arrives as the whole mixture.
  struct Frame {
    Complex* spectra;
    std::ptrdiff_t stride;
  };

  // Learns from up to `memory` frames.
  Wiener(int bins, int parts, int sources, int channels, int memory);

  // Keeps the frame's powers in the given slot of the memory. Overwrites the last part.
  void remember(Frame frame, int slot);

  // Fits the leakage to the first `slots` of the memory, by expectation-maximisation.
  void learn(int slots);

  // Writes all sources but the last, which is the mixture less these. Overwrites the last part.
  // Calls may run at once, each with its own scratch.
  void filter(Frame frame, Frame sources, const Buffer<float>& scratch) const;
  Buffer<float> make_scratch() const;

  int sources() const { return sources_; }
  int channels() const { return channels_; }

 private:
  void measure(Frame frame, float* levels) const;
  void scale_leaks(float factor);
  WienerFrame model(const float* levels) const;

  const Kernels& kernels_;
  int bins_, stride_, parts_, sources_, channels_;
  // Levels are powers [part][bin], then variances [source][bin].
  Rows<float> memory_;          // levels, by slot
  Rows<float> leakage_, sums_;  // by pair of part and source
};

}  // namespace mbica::detail
