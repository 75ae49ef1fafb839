// Compiled once per instruction set, which MBICA_INSTRUCTION_SET names.
#include "fastica.hpp"
#include "fourier.hpp"
#include "masking.hpp"
#include "natural_gradient.hpp"
#include "pairwise.hpp"
#include "profiles.hpp"
#include "projection.hpp"

namespace mbica::detail::MBICA_INSTRUCTION_SET {

extern const Kernels kKernels = {
    complex_fft,
    real_fft,
    add_real_ifft,
    covariance,
    whitened_products,
    multiply,
    normalise_rows,
    invert,
    fastica,
    natural_gradient,
    laplace_round,
    refine,
    iva_round,
    add_powers,
    low_rank_project,
    low_rank_fit,
    relative_powers,
    image_powers,
    power_ratios,
    spatial_signatures,
    dot_rows,
    add_spectrum_power,
    leakage_sums,
    wiener_gains,
    add_weighted_spectrum,
};

}  // namespace mbica::detail::MBICA_INSTRUCTION_SET
