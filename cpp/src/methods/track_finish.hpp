#pragma once

#include "base/workers.hpp"
#include "dsp/framing.hpp"

namespace mbica::detail {

// (bins x signals): the power of each one's room tone.
Eigen::ArrayXXf measure_tones(const Signals& signals, std::int64_t samples, int sample_rate,
                              Workers& workers);

// Finishes tracks from which bleed was taken, so that none is worse than it was:
// - what is too loud to have come from the other tracks is put back;
// - nothing is louder than it was before;
// - with `tones`, the room tone that went with the bleed is made good, by noise of its spectrum.
// even(i, j) is the power in track i, against that in j, of a sound half way between their owners.
void finish_tracks(const Signals& before, const Rows<float>& after, const Eigen::MatrixXf& even,
                   const Eigen::ArrayXXf& tones, int sample_rate, Rows<float>& finished,
                   Workers& workers);

}  // namespace mbica::detail
