#pragma once

#include <vector>

#include "mbica/spectra.hpp"

namespace mbica::detail {

struct CountRange {
  int least, most;
  float crowded = 1;  // how surely several speak at once; the less, the more proof another needs
  int expected = 2;   // that need less proof: a crowd has two, or as many as it had earlier
};

// Which of ICA's outputs are sources, the clearest first.
//
// A source has moments in which it owns most bins, and noise or another's echo never does. An
// output's dominance is the squared share of the power that is new in it, as a mean over the bins
// that are above the noise, in the frames where that is highest.
std::vector<int> dominant_outputs(const Spectra& spectra, const Matrices& matrices, int sample_rate,
                                  CountRange count);

}  // namespace mbica::detail
