#pragma once

#include <bitset>

#include "input/channels.hpp"
#include "input/outages.hpp"
#include "mbica/options.hpp"
#include "scene/listening.hpp"
#include "scene/scene.hpp"

namespace mbica::detail {

// Outages and segments start and end with a block, which is three moments.
constexpr int kBlockMoments = 3;
inline int block_samples(int sample_rate) { return kBlockMoments * moment_samples(sample_rate); }

// What holds for a recording as a whole.
struct Findings {
  std::int64_t samples = 0, sounding_samples = 0;
  std::vector<Role> roles;
  bool nearly_mono = true;
  Eigen::ArrayXd levels;  // each channel's, when it was first heard
  std::vector<Outage> outages;
  Scene scene;  // of the talkers who have no isolated channel
  bool past_the_limit = false;
  Eigen::ArrayXXd solo_energies;                 // (talkers x channels)
  Eigen::ArrayXXf powers;                        // (channels x moments), against the levels
  Eigen::ArrayXf voicing;                        // by moment
  Eigen::ArrayXd pause_powers;                   // by channel
  std::vector<std::bitset<kMaxChannels>> aside;  // by moment: the channels that nobody listened to
};

}  // namespace mbica::detail
