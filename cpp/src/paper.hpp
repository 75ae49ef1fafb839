#pragma once

#include "tiling.hpp"
#include "workers.hpp"

namespace mbica::detail {

// How far to go. The earlier stages serve the beampatterns and the tests against NumPy.
enum class Stage { kWhitening, kFastica, kNaturalGradient, kCoarseClustering, kLocalCorrection };

// FD-ICA, MB-ICA or subMB-ICA: the selection is all that tells them apart.
Matrices estimate_as_in_paper(const Spectra& spectra, int sources, const Selection& selection,
                              Workers& workers, Stage last = Stage::kLocalCorrection);

}  // namespace mbica::detail
