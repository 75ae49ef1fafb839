// Which frames of a recording are worth observing.
#pragma once

#include "dsp/framing.hpp"
#include "input/gate.hpp"

namespace mbica::detail {

Starts sounding_frames(const Gate& gate, int length, int hop);

// Those without bangs. A bang is one source too many, and its few frames would outweigh the rest.
Starts calm_frames(const Gate& gate, int length, int hop);

Starts every(const Starts& starts, std::size_t step);
Starts at_most(const Starts& starts, std::size_t count);

}  // namespace mbica::detail
