// Clusters each bin's frames by their direction, with weights that vary in time and are shared
// between bins. Sharing them keeps the classes in one order, and lets bins steady each other.
#pragma once

#include <Eigen/Core>

#include "base/workers.hpp"
#include "bins/bin_matrices.hpp"
#include "methods/linear_filters.hpp"

namespace mbica::detail {

class DirectionMixture {
 public:
  // There is a class for each source, and last one for the noise. Each has a shape for each of
  // `spans` equal runs of frames, and so follows a talker who moves.
  DirectionMixture(const Spectra& spectra, int sources, int spans, float bin_width_hz,
                   Workers& workers);

  // From who surely speaks when, and who may. Both are (frames x sources), from 0 to 1.
  void fit_guided(const Eigen::ArrayXXf& sure, const Eigen::ArrayXXf& possible);
  // With everybody at once. start: (frames x sources), any weights that tell the sources apart.
  void fit_blind(const Eigen::ArrayXXf& start);

  LinearFilters linear_filters();

  const BinMatrices& bins() const { return bins_; }
  int classes() const { return classes_; }
  int span_frames() const { return span_frames_; }
  int spans() const { return ceil_div(frames_, span_frames_); }
  // [span][class]
  const Lanes* shapes(int tile) const { return shapes_[tile]; }
  const Lanes* scaled(int tile) const { return scaled_[tile]; }
  const Lanes* noise(int tile) const { return noise_[tile]; }  // its covariance
  // For each lane, which is a sixteenth of the spectrum.
  const Lanes& prior(int k, int frame) const { return priors_[k * frames_ + frame]; }

 private:
  Products products(int tile) const { return {products_[tile], frames_, bins_.shape.channels}; }
  Products products(int tile, int span) const;
  MixtureModel model(int tile, int span);
  void classify(int tile, int span, int worker);
  void sum_span(int tile, int span, int worker);
  void settle_spans(int tile, int worker);
  bool is_used(int k) const { return k < sources_ || noise_has_class_; }
  void find_quiet_frames();
  void measure_noise(const Eigen::ArrayXf& pauses);
  void discount_unsteady_noise();
  void start_from(const Eigen::ArrayXXf& weights, const Eigen::ArrayXXf& priors);
  void shared_round(float local_share);
  void cluster_bins_alone();

  Workers& workers_;
  BinMatrices bins_;
  const Kernels& kernels_;
  int frames_, span_frames_, sources_, classes_;
  float bin_width_hz_;
  Rows<Lanes> products_, shapes_, scaled_, noise_;  // by tile
  Rows<Lanes> level_fits_;                          // as fit_levels gives them
  Rows<Lanes> posteriors_, weights_;                // by worker: [class][frame]
  Rows<Lanes> sums_;                                // by worker: [span][class]
  Eigen::ArrayXXf bias_;       // (frames x classes), which the priors are multiplied by
  std::vector<Lanes> priors_;  // [class][frame]
  Eigen::ArrayXf quiet_;       // by frame: one or zero
  bool noise_has_class_ = true;
};

}  // namespace mbica::detail
