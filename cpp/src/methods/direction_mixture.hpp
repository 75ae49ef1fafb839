// Clusters each bin's frames by their direction, with weights that vary in time and are shared
// between bins. Sharing them keeps the classes in one order, and lets bins steady each other.
#pragma once

#include "methods/banded_frames.hpp"
#include "methods/linear_filters.hpp"
#include "methods/own_tracks.hpp"
#include "methods/spatial_model.hpp"

namespace mbica::detail {

class DirectionMixture {
 public:
  // It whitens the frames in place, and cuts them into `spans` equal runs.
  DirectionMixture(BandedFrames& frames, int sources, int spans, Workers& workers);

  // From who surely speaks when, and who may. Both are (frames x sources), from 0 to 1.
  void fit_guided(const Eigen::ArrayXXf& sure, const Eigen::ArrayXXf& possible,
                  const OwnTracks& tracks);
  // With everybody at once. start: (frames x sources), any weights that tell the sources apart.
  void fit_blind(const Eigen::ArrayXXf& start, float bin_width_hz);

  // After either.
  bool levels_differ() const { return level_fits_.length() > 0; }
  LinearFilters linear_filters() const;
  SpatialModel take_model() { return std::move(model_); }

 private:
  // One worker's room. Posteriors and weights are [class][frame of the span].
  struct Desk {
    Buffer<Lanes> products, posteriors, weights;
    Buffer<Lanes> sums;    // [class][span]
    Buffer<Lanes> shares;  // [class][frame], the posteriors' sums over a region
  };
  enum class Round { kEarly, kLast };

  int first_frame(int span) const { return span * model_.span_frames; }
  int frames_in(int span) const {
    return std::min(model_.span_frames, frames_.frames() - first_frame(span));
  }
  Products products_of(int band, int span, Desk& desk) const;
  bool sounds(int k, int span) const { return sounding_(span, k); }
  void find_sounding();
  void sum_span(Products products, int band, int span, Desk& desk);
  void settle_spans(int band, Desk& desk);
  void whiten();
  void weigh_by_solitude(const OwnTracks& tracks);
  void set_priors(const Eigen::ArrayXXf& odds);
  void start_band(int band, const Eigen::ArrayXXf& weights, const Eigen::ArrayXf& pauses,
                  Desk& desk);
  void start_from(const Eigen::ArrayXXf& weights, const Eigen::ArrayXf& pauses);
  void improve_band(int band, const Eigen::ArrayXXf& priors, Round round, Desk& desk);
  void shared_round(float local_share, Round round);
  void cluster_bins_alone(float bin_width_hz);

  Workers& workers_;
  const Kernels& kernels_;
  BandedFrames& frames_;
  int sources_, spans_, entries_;
  SpatialModel model_;
  Eigen::MatrixXf span_weights_;  // column s: how much span s learns from each
  Rows<Lanes> powers_;            // by band: [frame], whitened and summed over the channels
  Rows<Lanes> level_fits_;        // as fit_levels gives them
  Rows<Lanes> covariances_;       // by band: [source], of what the last round gave it
  std::vector<Desk> desks_;
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> sounding_;  // (spans x classes)
  Eigen::ArrayXXf bias_;          // (frames x classes), which the priors are multiplied by
  Eigen::ArrayXXf least_shares_;  // (frames x sources), of a frame; below it, a source is silent
};

}  // namespace mbica::detail
