// Closes the output of a talker who is silent. What the filters leave in it lies in a few bands,
// whereas a voice leads in many. Each talker is judged against their own usual level, so that a
// quiet one still gets through beside a loud one. Where the filters leave little, it does little.
#pragma once

#include "methods/stage.hpp"

namespace mbica::detail {

// Its frames hold the sources' images. It never allocates once it is made.
class TurnGate : public Stage {
 public:
  TurnGate(int sample_rate, int length, int hop, int sources, int channels, int slots);

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {sources_, true}; }
  // The images may be the frame itself.
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

  // A stream calls this in place of `fit`, for each frame as it is observed. Those who speak get
  // the share `passed_on` of what is taken from the others.
  void follow(int slot, float passed_on);
  void reset();

 private:
  using BySource = Eigen::Array<float, kMaxSources, 1>;  // those past the last are silent
  using BandPowers = Eigen::Array<float, kMaxSources, Eigen::Dynamic>;

  BySource measure_activities(const BandPowers& powers);
  void follow_leaks(const BySource& shares, int leader);

  int sources_, channels_, bins_, band_bins_;
  float hold_decay_, smoothing_decay_, level_decay_, leak_rise_, leak_fall_;  // for each hop
  std::vector<BandPowers> powers_;                                            // by slot
  std::vector<BySource> gains_, claims_;                                      // by slot
  BySource amplitudes_, levels_, held_;
  BySource leaks_;  // how much each output holds while another leads, at the least
};

}  // namespace mbica::detail
