#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "input/gate.hpp"

namespace mbica::detail {

constexpr double kProbeSeconds = 0.032;

// How reverberant the recording is: about 0.001 with no room, 0.01 in a booth, 0.1 in an office.
//
// Where one source dominates a bin in two frames in a row, only echoes that outlast the short
// window can make its direction differ between them. This is a low quantile of that difference.
double measure_reverberation(const Signals& rows, const Gate& gate, int sample_rate,
                             Workers& workers);

}  // namespace mbica::detail
