#pragma once

#include "methods/banded_frames.hpp"

namespace mbica::detail {

// Gives each channel that is digitally silent at times, as a guest's or a gated one is, the noise
// floor of another. Without one, the talkers whom it does not hear would all have one direction.
void dither_silent_channels(BandedFrames& frames);

}  // namespace mbica::detail
