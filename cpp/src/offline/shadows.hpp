#pragma once

#include "input/recording.hpp"

namespace mbica::detail {

// Conditions `shadow` just as the recording was, so that parts of a mixture still add up to it.
// The shadow stands for the recording's last samples, and is silent before those.
Recording condition_like(const Recording& recording, Input shadow);

}  // namespace mbica::detail
