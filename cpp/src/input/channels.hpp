#pragma once

#include <Eigen/Core>
#include <vector>

#include "mbica/notes.hpp"

namespace mbica::detail {

enum class Role {
  kMicrophone,
  kUnchosen,  // by the caller
  kDead,
  kDuplicate,
  kMix,       // of others, as desks and field recorders add, or an array's processed signal
  kNoise,     // steady, and shared with no other
  kIsolated,  // lively, but shared with no other
};

// What is known of a recording's channels, in the caller's units.
struct ChannelEvidence {
  Eigen::MatrixXd covariance;  // of the centred channels
  Eigen::MatrixXd envelopes;   // (slices x channels), peak to peak
  std::vector<bool> shares;    // whether any other channel hears its sound
  std::vector<bool> changes;   // for those that none hears: whether its spectrum does
};

// Which channels can take part in the estimate.
struct ChannelChoice {
  std::vector<Role> roles;
  std::vector<int> usable;
  Eigen::MatrixXd
      prediction;  // (channels x channels): row c predicts channel c from the usable ones
  bool nearly_mono = false;
};

std::vector<int> with_role(const std::vector<Role>& roles, Role role);

// Judges the channels that `roles` gives as microphones. The others keep their roles.
ChannelChoice choose_channels(const ChannelEvidence& evidence, std::vector<Role> roles);

// If it is isolated.
void make_microphone(int channel, ChannelChoice& choice);

Eigen::MatrixXd envelope_correlations(const ChannelEvidence& evidence);

// The two sides of a jingle: they fall silent together while other channels go on, so what they
// share shows nothing about the room.
bool are_one_feed(const ChannelEvidence& evidence, int a, int b);

// Those for which neither the samples nor the loudness show at once that they hear the same room.
std::vector<int> doubtful_channels(const ChannelEvidence& evidence, const std::vector<Role>& roles);

std::vector<Note> notes_on(const std::vector<Role>& roles);

}  // namespace mbica::detail
