#pragma once

#include "dsp/lanes.hpp"
#include "scene/voicing.hpp"

namespace mbica::detail {

// A moment is four frames, 128 ms: short enough that one talker mostly has it, even in a crowd.
constexpr int kMomentFrames = 4;
// Directions are kept for pairs of bins, between which a harmonic moves. Sixteen make a group.
constexpr int kPooledBins = 2, kGroups = kListenedBins / kPooledBins / kLanes;

constexpr float kLeastHeard = 0.012f;   // of the bins, for a moment to count at all
constexpr float kPlentyOfMoments = 12;  // in a sighting; more add nothing to its weight
constexpr float kSlight = 1e-3f;        // a weight that counts only where there is nothing else

int moment_samples(int sample_rate);

// What was heard in one moment, or in several that sound alike. All its parts are sums.
struct Sighting {
  static constexpr int kUnknown = -1;

  // [group][entry]: z z^H of unit vectors, weighted to onsets, and packed like Products.
  std::vector<Lanes> directions;
  std::uint32_t live = ~0u;  // a bit for each channel that worked throughout
  float moments = 1;
  float evidence = 0;  // the share of the bins that had weight
  // These are weighted by the evidence.
  float voicing = 0, log_power = 0;
  // And these by the voicing.
  Eigen::Array<float, kCepstra, 1> cepstrum = Eigen::Array<float, kCepstra, 1>::Zero();
  Eigen::Array<float, kPitches, 1> pitches = Eigen::Array<float, kPitches, 1>::Zero();
  bool crowded = false;   // as it was judged while it was young
  int talker = kUnknown;  // known only from an earlier recording

  void add(const Sighting& other);
  float voiced_share() const { return evidence > 0 ? voicing / evidence : 0; }
};

}  // namespace mbica::detail
