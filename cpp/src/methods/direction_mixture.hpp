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
  // There is a class for each source, and last one for the noise.
  DirectionMixture(const Spectra& spectra, int sources, float bin_width_hz, Workers& workers);

  // From turns that are known. activity: (frames x sources), from 0 to 1.
  void fit_guided(const Eigen::ArrayXXf& activity);
  // With everybody at once. start: (frames x sources), any weights that tell the sources apart.
  void fit_blind(const Eigen::ArrayXXf& start);

  LinearFilters linear_filters();

  const BinMatrices& bins() const { return bins_; }
  int classes() const { return classes_; }
  const Lanes* shapes(int tile) const { return shapes_[tile]; }
  const Lanes* scaled(int tile) const { return scaled_[tile]; }
  const Lanes* noise(int tile) const { return noise_[tile]; }  // its covariance
  // For each lane, which is a sixteenth of the spectrum.
  const Lanes& prior(int k, int frame) const { return priors_[k * frames_ + frame]; }

 private:
  Products products(int tile) const { return {products_[tile], frames_, bins_.shape.channels}; }
  MixtureModel model(int tile) { return {classes_, shapes_[tile], scaled_[tile]}; }
  bool is_used(int k) const { return k < sources_ || noise_has_class_; }
  void find_quiet_frames();
  void start_from(const Eigen::ArrayXXf& activity);
  void shared_round(float local_share);
  void cluster_bins_alone();

  Workers& workers_;
  BinMatrices bins_;
  const Kernels& kernels_;
  int frames_, sources_, classes_;
  float bin_width_hz_;
  Rows<Lanes> products_, shapes_, scaled_, noise_;  // by tile
  Rows<Lanes> posteriors_, weights_;                // by worker: [class][frame]
  std::vector<Lanes> priors_;                       // [class][frame]
  Eigen::ArrayXf quiet_;                            // by frame: one or zero
  bool noise_has_class_ = true;
};

}  // namespace mbica::detail
