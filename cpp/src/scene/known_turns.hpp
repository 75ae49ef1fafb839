#pragma once

#include "mbica/talkers.hpp"
#include "scene/scene.hpp"
#include "scene/sightings.hpp"

namespace mbica::detail {

// Puts the caller's talkers in place of the scene's. Their turns name the sightings, which in turn
// show who leads in an overlap, and whose a word is that the turns have missed.
void take_turns(const std::vector<Turn>& turns, int talkers, const Sightings& sightings,
                int sample_rate, Scene& scene);

}  // namespace mbica::detail
