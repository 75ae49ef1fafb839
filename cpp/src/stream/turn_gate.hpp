// Closes the output of a talker who is silent. What the filters leave in it lies in a few bands,
// whereas a voice leads in many. Each talker is judged against their own usual level, so that a
// quiet one still gets through beside a loud one. Where the filters leave little, it does little.
#pragma once

#include "stream/lineup.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {

// It never allocates once it is made.
class TurnGate {
 public:
  TurnGate(int sample_rate, int length, int hop, int sources);

  void reset();
  // spectra: (bins x sources). No gain falls below that source's `open`. Those who speak get the
  // share `passed_on` of what is taken from the others.
  void apply(Eigen::ArrayXXcf& spectra, const ByOutput& open, float passed_on);

 private:
  using BySource = Eigen::Array<float, kMostIcaSources, 1>;  // those past the last are silent
  using BandPowers = Eigen::Array<float, kMostIcaSources, Eigen::Dynamic>;

  BySource measure_activities(const Eigen::ArrayXXcf& spectra);
  void follow_leaks(const BySource& shares, int leader);

  int sources_, band_bins_;
  float hold_decay_, smoothing_decay_, level_decay_, leak_rise_, leak_fall_;  // for each hop
  BandPowers powers_;
  Eigen::ArrayXcf taken_;
  BySource amplitudes_, levels_, held_;
  BySource leaks_;  // how much each output holds while another leads, at the least
};

}  // namespace mbica::detail
