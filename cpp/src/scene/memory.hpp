// Talkers between recordings: a few of each one's sightings, as plain numbers.
#pragma once

#include "mbica/talkers.hpp"
#include "scene/sightings.hpp"

namespace mbica::detail {

// Refuses talkers that are damaged, of another version, or from a rig without `channels`.
void check_talkers(const Talkers& talkers, int channels);

// Each knows its talker.
std::vector<Sighting> recall(const Talkers& talkers);

// powers: (moments x talkers), of the separated sources.
std::vector<float> memorise(const Sightings& sightings, const Eigen::ArrayXXf& powers);

}  // namespace mbica::detail
