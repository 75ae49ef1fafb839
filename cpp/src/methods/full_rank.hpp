// The spatial model for more sources than microphones. A source is Gaussian in each bin and frame,
// with a fixed covariance across the microphones and a variance of its own. Few are loud at any one
// point, so a filter made for just that point can tell them apart.
#pragma once

#include "methods/linear_filters.hpp"
#include "methods/observed_frames.hpp"
#include "methods/stage.hpp"
#include "talkers/guide.hpp"

namespace mbica::detail {

class DirectionMixture;

class FullRank : public Stage {
 public:
  // `observed` are those of all frames that sound. `filters` get the best fixed ones.
  FullRank(const Settings& settings, int hop, Starts observed, Guide guide, int workers,
           LinearFilters& filters);

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {model_.sources, true}; }
  void apply(int index, Frame frame, OutputFrame images, int worker) override;

 private:
  Eigen::ArrayXXf guided_activity() const;
  void take_model(const DirectionMixture& mixture);

  const Kernels& kernels_;
  int sample_rate_, length_, hop_, lane_bins_ = 0;
  Starts observed_;
  Guide guide_;
  ObservedFrames frames_;
  LinearFilters& filters_;
  Rows<Lanes> whitener_, colouring_, shapes_, scaled_, noise_;  // by band
  std::vector<Lanes> priors_;                                   // [slot][class]
  FullRankModel model_{};
  Rows<float> scratch_;  // by worker: priors, and two sets of variances
};

}  // namespace mbica::detail
