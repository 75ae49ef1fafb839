// The judge is fitted, and may err. To take two hosts for one would lose a voice, so that is ruled
// out wherever each of two sightings is far louder at a microphone of its own.
#pragma once

#include "scene/sighting.hpp"

namespace mbica::detail {

// A sighting's level at each microphone. It never allocates.
class Loudness {
 public:
  Loudness() = default;
  Loudness(const Sighting& sighting, int channels);

  bool rules_out(const Loudness& other) const;

 private:
  Eigen::Array<float, Eigen::Dynamic, 1, 0, kMostSpatialChannels> levels_;
  int loudest_ = 0;
};

}  // namespace mbica::detail
