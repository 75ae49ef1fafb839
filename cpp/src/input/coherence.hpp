#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "input/gate.hpp"

namespace mbica::detail {

// For each of the `doubtful` signals, whether its phase follows that of any other feed more than
// chance would have it. Where the recording is too short to tell, it is taken to.
std::vector<bool> find_sharing(const Signals& signals, const std::vector<int>& doubtful,
                               const std::function<bool(int, int)>& is_same_feed, const Gate& gate,
                               int sample_rate, Workers& workers);

}  // namespace mbica::detail
