#include "scene/loudness.hpp"

namespace mbica::detail {

Loudness::Loudness(const Sighting& sighting, int channels) {
  levels_.setConstant(channels, 1e-6f);
  for (int i = 0; i < kGroups * channels; ++i)
    levels_[i % channels] += array_of(sighting.directions[i * channels + i % channels]).sum();
  // One that was out has an even share.
  const float mean = levels_.mean();
  for (int m = 0; m < channels; ++m) {
    if (!(sighting.live >> m & 1)) levels_[m] = mean;
  }
  levels_.maxCoeff(&loudest_);
}

bool Loudness::rules_out(const Loudness& other) const {
  constexpr float kOwnMicrophones = 300;  // the product of both leads: 25 dB
  return levels_[loudest_] * other.levels_[other.loudest_] >=
         kOwnMicrophones * levels_[other.loudest_] * other.levels_[loudest_];
}

}  // namespace mbica::detail
