#pragma once

#include "talkers/directions.hpp"

namespace mbica::detail {

constexpr int kNobody = -1;

// Sorts blocks into the places that they come from, and returns each one's, or kNobody where it
// holds several. It makes too many clusters first, and then drops those that the others explain:
// a second cluster of one talker, or one of two talkers at once.
//
// Places that are alike in the low band are then one: a talker who sways.
// `times` count blocks. Up to `wanted` places are kept on weaker evidence.
std::vector<int> cluster_blocks(Likeness likeness, Likeness low_band, int channels,
                                const std::vector<std::int64_t>& times, std::optional<int> wanted);

}  // namespace mbica::detail
