// What the levels of hosts' own tracks tell of who speaks, beyond what the moments do.
#pragma once

#include "scene/microphones.hpp"

namespace mbica::detail {

struct TrackLevels {
  SourceLevels energies;   // of each talker alone
  Eigen::ArrayXXf powers;  // (microphones x moments)
  Eigen::ArrayXd pauses;   // each microphone's power in its pauses
};

// (talkers x people). Where hosts have well isolated tracks, each track has one person, however
// many talkers were heard in it. Otherwise everybody is themselves.
Eigen::MatrixXf one_for_each_track(const SourceLevels& energies);

// (moments x talkers): the power in a host's own track against what the others usually leave in
// it, or zero without a track. That shows a short answer under somebody else.
Eigen::ArrayXXf over_usual_bleed(const TrackLevels& levels);
// Up to this it is surely bleed, and past kOverBleed it is surely the host.
constexpr float kOverUsualBleed = 3;

// Whether there is one talker, whom one track hears far more clearly than any other.
bool is_lone_host(const TrackLevels& levels);

// Somebody who has only ever spoken under another.
struct QuietHost {
  Eigen::ArrayXf presence;  // by moment
  Eigen::ArrayXd energies;  // by microphone, as they would be alone
};

// Those in the tracks that hear every known talker poorly. voicing: by moment.
std::vector<QuietHost> find_quiet_hosts(const TrackLevels& levels, const Eigen::ArrayXf& voicing);

}  // namespace mbica::detail
