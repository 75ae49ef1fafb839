// How alike sightings are in where their sound comes from. No one measure serves every rig: close
// microphones need the whitened one, scattered ones the delays, and a microphone each the levels.
#pragma once

#include "scene/sighting.hpp"

namespace mbica::detail {

// Numbers about each of some sightings, and about each ordered pair of them.
struct Cues {
  std::vector<Eigen::ArrayXf> own;
  std::vector<Eigen::ArrayXXf> mutual;
};

// The sightings' directions, over the channels that worked in all of them.
class Bearings {
 public:
  Bearings(const std::vector<Sighting>& sightings, int channels);

  // The cosines between their whitened directions, over the whole band.
  Eigen::ArrayXXf likeness() const;
  void add_cues(Cues& cues) const;

 private:
  // Sums over bands of the products of the sightings' features, and of their weights.
  struct Gram {
    Eigen::ArrayXXf products, weights;
  };

  Gram whitened(int first_group, int end_group) const;
  Gram phases(int first_group, int end_group) const;
  Eigen::ArrayXXf correlate(int a, int b) const;
  void add_delay_cues(Cues& cues) const;
  void add_level_cues(Cues& cues) const;
  LaneArray entry(int sighting, int group, int row, int column) const {
    return array_of(
        sightings_[sighting].directions[(group * stride_ + live_[row]) * stride_ + live_[column]]);
  }
  // Between two channels, times how much was heard in each band.
  void coherence(int sighting, int group, int a, int b, Lanes* real_and_imaginary) const;

  const Kernels& kernels_;
  const std::vector<Sighting>& sightings_;
  int count_, stride_, channels_;
  std::vector<int> live_;
  std::vector<Lanes> weights_;  // [sighting][group]
};

}  // namespace mbica::detail
