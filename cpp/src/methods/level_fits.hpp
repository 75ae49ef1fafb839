// Somebody who speaks only under another has bins in which all that the mixture sees is that other.
// Their shape there would be the other's. But where microphones stand apart, a talker's levels are
// much the same in all bins, and show which points cannot be theirs.
#pragma once

#include <Eigen/Core>

#include "methods/banded_frames.hpp"

namespace mbica::detail {

// By band, [source][frame]: up to one, how well each point's levels fit a source's, against the
// best fit. It has no length if their levels are all alike.
// sure: (frames x sources), who speaks when.
Rows<Lanes> fit_levels(const BandedFrames& frames, const Eigen::ArrayXXf& sure, Workers& workers);

}  // namespace mbica::detail
