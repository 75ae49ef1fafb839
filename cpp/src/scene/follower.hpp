// The second step: from a recording's moments to its talkers, in bounded memory.
#pragma once

#include <optional>

#include "scene/scene.hpp"
#include "scene/sightings.hpp"

namespace mbica::detail {

// Takes the next moment. When the sightings grow too many, those surest to be one are joined.
void follow(Sightings& sightings, Sighting moment);

struct Cast {
  Scene scene;          // it has at least one talker
  bool past_the_limit;  // there were more than the most, so some share one
};

struct Count {
  int known = 0;  // from an earlier recording; they come first, whether or not they speak
  std::optional<int> wanted;  // there are that many, unless there are fewer sightings
  int most = kMaxSources;
};

// `ignored` has the moments that need no talker.
Cast find_talkers(Sightings& sightings, const std::vector<bool>& ignored, Count count,
                  int moment_samples);

}  // namespace mbica::detail
