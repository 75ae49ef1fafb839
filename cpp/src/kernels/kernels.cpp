// Compiled once per instruction set, which MBICA_INSTRUCTION_SET names.
#include "fastica.hpp"
#include "fourier.hpp"
#include "masking.hpp"
#include "natural_gradient.hpp"
#include "pairwise.hpp"
#include "profiles.hpp"
#include "projection.hpp"

namespace mbica::detail::MBICA_INSTRUCTION_SET {

namespace {

constexpr Kernels make_table() {
  Kernels table{};
  table.add_powers = add_powers;
  table.add_real_ifft = add_real_ifft;
  table.add_spectrum_power = add_spectrum_power;
  table.add_weighted_spectrum = add_weighted_spectrum;
  table.complex_fft = complex_fft;
  table.covariance = covariance;
  table.dot_rows = dot_rows;
  table.fastica = fastica;
  table.image_powers = image_powers;
  table.invert = invert;
  table.iva_round = iva_round;
  table.laplace_round = laplace_round;
  table.leakage_sums = leakage_sums;
  table.linear_image = linear_image;
  table.low_rank_fit = low_rank_fit;
  table.low_rank_project = low_rank_project;
  table.multiply = multiply;
  table.natural_gradient = natural_gradient;
  table.normalise_rows = normalise_rows;
  table.power_ratios = power_ratios;
  table.real_fft = real_fft;
  table.refine = refine;
  table.relative_powers = relative_powers;
  table.spatial_signatures = spatial_signatures;
  table.whitened_products = whitened_products;
  table.wiener_gains = wiener_gains;
  return table;
}

}  // namespace

extern const Kernels kKernels = make_table();

}  // namespace mbica::detail::MBICA_INSTRUCTION_SET
