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

// Whether its spectrum changes, as that of music does even at one loudness.
bool spectrum_changes(const float* signal, const Gate& gate, int sample_rate, Workers& workers);

// How well one delay explains the phases between two signals in the first one's quietest frames,
// from 0 to 1. The room's noise is alike only where two microphones are close.
float lock_in_pauses(const Signals& pair, const Gate& gate, int sample_rate, Workers& workers);

}  // namespace mbica::detail
