#pragma once

#include "base/workers.hpp"
#include "bins/tiling.hpp"

namespace mbica::detail {

// How far to go. The earlier stages serve the beampatterns and the tests against NumPy.
enum class PaperPhase {
  kWhitening,
  kFastica,
  kNaturalGradient,
  kCoarseClustering,
  kLocalCorrection
};

// FD-ICA, MB-ICA or subMB-ICA: the selection is all that tells them apart.
Matrices paper_ica(const Spectra& spectra, int sources, const Selection& selection,
                   Workers& workers, PaperPhase last = PaperPhase::kLocalCorrection);

}  // namespace mbica::detail
