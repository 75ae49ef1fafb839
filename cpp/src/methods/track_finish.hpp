#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"

namespace mbica::detail {

// Finishes tracks from which bleed was taken, so that none is worse than it was:
// - what is too loud to have come from the other tracks is put back;
// - nothing is louder than it was before;
// - with `fill`, the room tone that went with the bleed is made good, by noise of its spectrum.
// even(i, j) is the power in track i, against that in j, of a sound half way between their owners.
void finish_tracks(const Signals& before, const Rows<float>& after, const Eigen::MatrixXf& even,
                   bool fill, int sample_rate, Rows<float>& finished, Workers& workers);

}  // namespace mbica::detail
