#pragma once

#include <Eigen/Core>

#include "mbica/options.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

// Closes the output of a talker who is silent. What the filters leave in it lies in a few bands,
// whereas a voice leads in many. Each talker is judged against their own usual level, so that a
// quiet one still gets through beside a loud one. Where the filters leave little, it does little.
class TurnGate {
 public:
  explicit TurnGate(const StreamTiming& timing);

  void reset();

  // spectra: (bins x sources), one frame for each hop. Those who speak get the share `passed_on` of
  // what is taken from the others.
  void apply(Eigen::ArrayXXcf& spectra, float passed_on);

 private:
  using BySource = Eigen::Array<float, kMaxStreamSources, 1>;  // those past the last are silent

  BySource measure_activities(const Eigen::ArrayXXcf& spectra);
  void follow_leaks(const BySource& shares, int leader);

  int band_bins_;
  float hold_decay_, smoothing_decay_, level_decay_, leak_rise_, leak_fall_;  // for each hop
  Eigen::Array<float, kMaxStreamSources, Eigen::Dynamic> powers_;             // by band
  Eigen::ArrayXcf taken_;
  BySource amplitudes_, levels_, held_;
  BySource leaks_;  // how much each output holds while another leads, at the least
};

}  // namespace mbica::detail
