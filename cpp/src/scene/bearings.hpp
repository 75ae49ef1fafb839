// How alike sightings are in where their sound comes from. No one measure serves every rig: close
// microphones need the whitened one, scattered ones the delays, and a microphone each the levels.
#pragma once

#include "dsp/fft.hpp"
#include "scene/cue_sheet.hpp"

namespace mbica::detail {

// The sightings' directions, over the channels that worked in all of them.
class Bearings {
 public:
  Bearings(const std::vector<Sighting>& sightings, int channels);

  // The cosines between their whitened directions, over the whole band.
  Eigen::ArrayXXf likeness();

  // A stream makes room once. It then loads its sightings and runs the jobs in order, which never
  // allocates.
  Bearings(int capacity, int channels);
  void load(const Sighting* sightings, int count);
  int jobs() const { return kGroups + stride_ * (stride_ - 1) / 2 + 1; }
  void run(int job, CueSheet& cues);

  // After those, (sightings x channels): how much later than in the first live channel the direct
  // sound arrives, in shares of a listening frame, and how clearly that shows.
  const Eigen::ArrayXXf& delays() const { return delays_; }
  const Eigen::ArrayXXf& clearness() const { return clearness_; }

 private:
  // Sums over bands of the products of the sightings' features, and of their weights.
  enum Sum { kWhite, kWhiteWeights, kPhases, kPhaseWeights, kWhole, kWholeWeights, kPeaks, kSums };

  SquareView sum(Sum which) { return sums_.square(count_, which); }
  void add_whitened(int group);
  void add_phases(int group);
  void write_cosines(Sum products, SquareView cosines);
  void add_group(int group, CueSheet& cues);
  void correlate(int a, int b);
  void add_delays(int a, int b, CueSheet& cues);
  void write_levels(CueSheet& cues);
  void finish(CueSheet& cues);
  LaneArray entry(int sighting, int group, int row, int column) const {
    return array_of(
        sightings_[sighting].directions[(group * stride_ + live_[row]) * stride_ + live_[column]]);
  }
  // Between two channels, times how much was heard in each band.
  void coherence(int sighting, int group, int a, int b, Lanes* real_and_imaginary) const;

  const Kernels& kernels_;
  const Sighting* sightings_ = nullptr;
  int count_ = 0, stride_, channels_ = 0;
  std::array<int, kMostSpatialChannels> live_;
  std::vector<Lanes> weights_;                   // [sighting][group]
  std::vector<Lanes> features_, group_weights_;  // of one group, by sighting
  std::vector<Lanes> entries_, whitener_, colouring_;
  std::vector<DoubleLanes> total_;
  Slate sums_, columns_;
  Fft fft_;
  Fft::Scratch scratch_;
  Eigen::ArrayXcf spectrum_;
  Eigen::ArrayXf flat_;
  Eigen::ArrayXXf correlations_;  // (lags x sightings), with no delay in the middle
  Eigen::ArrayXi lags_;
  Eigen::ArrayXXf delays_, clearness_;
};

}  // namespace mbica::detail
