// Arrays often put their own signal beside the microphones': a beam, denoised, levelled and late.
#pragma once

#include "input/recording.hpp"

namespace mbica::detail {

// The usable channels that hear the same place as most others, though their level goes its own way.
// envelopes: (slices x channels), peak to peak.
std::vector<int> find_processed(const Recording& recording, const Eigen::MatrixXd& envelopes,
                                int sample_rate, Workers& workers);

}  // namespace mbica::detail
