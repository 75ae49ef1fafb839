// The pauses between turns show the noise. `powers` are by band: [frame], and lie near one.
#pragma once

#include <Eigen/Core>

#include "methods/banded_frames.hpp"

namespace mbica::detail {

// By frame: one for the quietest few, and zero for the others.
Eigen::ArrayXf find_quiet_frames(const BandedFrames& frames, const Rows<Lanes>& powers);

// weights: [frame], under which the sum of a band's products is the noise's covariance.
void weigh_pauses(const Lanes* powers, const Eigen::ArrayXf& pauses, Lanes* weights);

// Without pauses, the quiet frames may be soft speech. Noise has much the same level in all of
// them. Returns the share of their power in bands [first, end) that counts as noise.
float steady_share(const Rows<Lanes>& powers, int first, int end, const Eigen::ArrayXf& quiet);

}  // namespace mbica::detail
