#pragma once

#include "offline/segmenter.hpp"

namespace mbica::detail {

// For each source of a separated segment, the recording's talker that it is. `known` counts the
// talkers of the recording's scene.
std::vector<int> identify(const Segment& segment, int known, Workers& workers);

}  // namespace mbica::detail
