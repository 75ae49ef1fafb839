// What the levels of hosts' own tracks tell of who speaks, beyond what the moments do.
#pragma once

#include "scene/microphones.hpp"

namespace mbica::detail {

struct TrackLevels {
  SourceLevels energies;   // of each talker alone
  Eigen::ArrayXXf powers;  // (microphones x moments)
  Eigen::ArrayXd pauses;   // each microphone's power in those
};

// (talkers x people). Where hosts have well isolated tracks, each track has one person, however
// many talkers were heard in it. Otherwise everybody is themselves.
Eigen::MatrixXf one_for_each_track(const SourceLevels& energies);

// (moments x talkers): where a host's own track is far louder than the others' bleed explains. That
// shows a short answer under somebody else, which has no moment of its own.
Eigen::ArrayXXf heard_in_own_tracks(const TrackLevels& levels);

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
