#pragma once

#include "dsp/fft.hpp"
#include "methods/turn_gate.hpp"
#include "methods/wiener.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

// The Wiener stage and the gate of a stream. It looks at a whole frame, but puts out only the
// frame's end, so its delay can be far shorter than its window (Mauler and Martin 2007).
class Postfilter {
 public:
  Postfilter(const StreamTiming& timing, StageOutputs parts);

  void reset();

  // parts: (wiener_length x parts). With a `strength` of zero, the sources' parts are only gated.
  // Returns (kept x sources), under a Hann window.
  Eigen::Block<Eigen::ArrayXXf> filter(const Eigen::ArrayXXf& parts, float strength);

 private:
  int sources_, kept_, hops_per_slot_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXf analysis_, synthesis_;
  Wiener wiener_;
  TurnGate gate_;
  Eigen::ArrayXXcf part_spectra_, source_spectra_;
  Eigen::ArrayXXf frames_;
  std::int64_t hops_ = 0;
};

}  // namespace mbica::detail
