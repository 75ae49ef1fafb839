#pragma once

#include "dsp/fft.hpp"
#include "methods/wiener.hpp"
#include "stream/noise_floor.hpp"
#include "stream/timing.hpp"
#include "stream/turn_gate.hpp"

namespace mbica::detail {

// What follows a crowd's filters: the Wiener stage, the gate, and taking out steady noise.
class Postfilter {
 public:
  Postfilter(const StreamTiming& timing, StageOutputs parts);

  void reset();

  // parts: (wiener_length x parts). With a `strength` of zero, the sources' parts are only gated.
  // Returns (kept x sources), under a Hann window.
  Eigen::Block<Eigen::ArrayXXf> filter(const Eigen::ArrayXXf& parts, float strength,
                                       const ByOutput& open, bool denoise);
  // By source: one if it rises and falls like a voice, and zero if it is as steady as a fan.
  ByOutput liveliness() const;

 private:
  bool follow_noise();
  void take_out_noise();

  const Kernels& kernels_;
  int sources_, kept_, hops_per_slot_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf analysis_, synthesis_;
  Wiener wiener_;
  TurnGate gate_;
  float smoothing_, swell_decay_;    // for each hop
  std::vector<NoiseFloor> floors_;   // by source
  Eigen::ArrayXXf powers_, latest_;  // (bins x sources): smoothed, and of the last frame
  Eigen::ArrayXf row_;
  ByOutput peaks_, troughs_;  // of their sums, lately
  Eigen::ArrayXXcf part_spectra_, source_spectra_;
  Eigen::ArrayXXf frames_;
  std::int64_t hops_ = 0;
};

}  // namespace mbica::detail
