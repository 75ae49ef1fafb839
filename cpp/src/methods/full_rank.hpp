// The spatial model of a conversation, and of more sources than microphones. A source is Gaussian
// in each bin and frame, with a covariance across the microphones and a variance of its own. Few
// are loud at any one point, so a filter made for just that point can tell them apart.
#pragma once

#include <optional>

#include "methods/banded_frames.hpp"
#include "methods/coverage.hpp"
#include "methods/own_tracks.hpp"
#include "methods/spatial_model.hpp"
#include "methods/stage.hpp"
#include "scene/scene.hpp"

namespace mbica::detail {

class DirectionMixture;

class FullRank : public Stage {
 public:
  // `observed` are those of all frames that sound. A guide without talkers leaves it blind.
  // `filters` get the best fixed ones.
  FullRank(const Settings& settings, int hop, Starts observed, Scene guide, Workers& workers,
           LinearFilters& filters);

  void observe(int slot, Frame frame, int worker) override;
  void fit(int slots, Workers& workers) override;
  StageOutputs outputs() const override { return {model_.sources, true}; }
  void apply(int index, Frame frame, OutputFrame images, int worker) override {
    apply_as_to(index, frame, frame, images, worker);
  }
  void apply_as_to(int index, Frame mixture, Frame frame, OutputFrame images, int worker) override;

 private:
  Eigen::ArrayXXf by_frame(const Eigen::ArrayXXf& by_moment) const;
  Eigen::ArrayXXf possible_presence() const;
  void fit_guided(DirectionMixture& mixture);
  void regularise();
  VarianceRows find_variances(const FullRankModel& model, std::ptrdiff_t slot, int worker);
  void restrain(std::ptrdiff_t slot, VarianceRows variances) const;

  const Kernels& kernels_;
  int sample_rate_, length_, hop_, variance_rounds_ = 0;
  Starts observed_;
  Scene guide_;
  Coverage coverage_;
  std::optional<BandedFrames> frames_;  // until it is fitted
  LinearFilters& filters_;
  SpatialModel spatial_;
  OwnTracks own_tracks_;
  Eigen::ArrayXf noise_levels_;  // by bin
  Eigen::ArrayXf most_swells_;   // by slot, of the noise over those levels
  FullRankModel model_{};
  Rows<std::complex<float>> covered_;  // by worker: a frame within the coverage, and its images
  Rows<Lanes> whitened_;               // by worker: that frame
  Rows<float> scratch_;                // by worker: priors, and two sets of variances
};

}  // namespace mbica::detail
