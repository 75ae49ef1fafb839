#pragma once

#include "recipe.hpp"
#include "tiling.hpp"
#include "workers.hpp"

namespace mbica::detail {

// The linear stage of the method that the settings name.
Matrices estimate(const Spectra& spectra, const Settings& settings, const Selection& selection,
                  Workers& workers, const Recipe& recipe = {});

void check_spectra(const Spectra& spectra);

}  // namespace mbica::detail
