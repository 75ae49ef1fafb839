// The one score that says who is who: a fitted network that reads all the sightings' cues at once.
#pragma once

#include "scene/bearings.hpp"

namespace mbica::detail {

// Probabilities, by sighting.
struct Verdict {
  Eigen::ArrayXf clear;    // that one talker has most of it
  Eigen::ArrayXf voice;    // that it is voices or music, and not noise
  Eigen::ArrayXf crowded;  // that most of the talkers sound in it
  Eigen::ArrayXf still;    // that its talker holds quite still, like a loudspeaker
  Eigen::ArrayXXf same;    // that two have the same main talker
};

Verdict judge(const Cues& cues);

}  // namespace mbica::detail
