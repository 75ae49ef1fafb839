#pragma once

#include "offline/plan.hpp"

namespace mbica::detail {

// Whether a conversation has a source that never gets the floor, like a radio behind it. The survey
// cannot see one, but ICA does if there is a microphone to spare.
bool has_background(const Signals& mixture, const Analysis& analysis, Options options,
                    Workers& workers);

}  // namespace mbica::detail
