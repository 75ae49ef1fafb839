// What the judge reads: numbers about each of some sightings, and about each ordered pair of them.
#pragma once

#include <array>

#include "scene/sighting.hpp"

namespace mbica::detail {

// The cues go in this order: of sound, of bearings, of voices and of timing.
constexpr int kFirstOwnBearing = 7, kFirstOwnVoice = 20, kOwnCues = 22;
constexpr int kFirstMutualBearing = 1, kFirstMutualVoice = 21, kFirstMutualTiming = 25,
              kMutualCues = 33;
constexpr int kLikenessCue = kFirstMutualBearing + 8;  // of whitened directions, over all bands

// One sighting's moments are counted against another's within each of these distances in time.
constexpr std::array<int, 4> kNeighbourReaches = {1, 4, 16, 64};
// (earlier x later), and at least as large as the sheet. The last counts at any distance.
using NeighbourCounts = std::array<Eigen::MatrixXf, kNeighbourReaches.size() + 1>;

// How much of a sighting counts, as a share of the bins.
inline float heard_share(const Sighting& sighting) {
  constexpr float kUnvoicedWeight = 0.15f;  // the voicing may be wrong
  return sighting.voicing + kUnvoicedWeight * sighting.evidence;
}

// It never allocates once it is made.
class CueSheet {
 public:
  explicit CueSheet(int capacity);

  void resize(int count) { count_ = count; }
  int count() const { return count_; }
  ColumnView own(int cue) { return own_.column(count_, cue); }
  SquareView mutual(int cue) { return mutual_.square(count_, cue); }

  // All but those of Bearings.
  void describe(const Sighting* sightings, const NeighbourCounts& neighbours);

 private:
  void describe_sounds(const Sighting* sightings);
  void describe_voices(const Sighting* sightings);
  void describe_timing(const Sighting* sightings, const NeighbourCounts& neighbours);

  int count_;
  Slate own_, mutual_;
  Eigen::Array<float, kCepstra, Eigen::Dynamic> cepstra_;
  Eigen::Array<float, kPitches, Eigen::Dynamic> pitch_roots_, pitch_sums_;
};

}  // namespace mbica::detail
