// Compiled once per instruction set, which MBICA_INSTRUCTION_SET names.
#include "claims.hpp"
#include "directions.hpp"
#include "fastica.hpp"
#include "fourier.hpp"
#include "full_rank.hpp"
#include "joint.hpp"
#include "masking.hpp"
#include "mixture.hpp"
#include "natural_gradient.hpp"
#include "pairwise.hpp"
#include "prediction.hpp"
#include "products.hpp"
#include "profiles.hpp"
#include "projection.hpp"
#include "spectra.hpp"

namespace mbica::detail::MBICA_INSTRUCTION_SET {

namespace {

constexpr Kernels make_table() {
  Kernels table{};
  table.add_gram = add_gram;
  table.add_lanes = add_lanes;
  table.add_powers = add_powers;
  table.add_product = add_product;
  table.add_real_ifft = add_real_ifft;
  table.add_weighted = add_weighted;
  table.band_levels = band_levels;
  table.claim_by_direction = claim_by_direction;
  table.claim_by_octave = claim_by_octave;
  table.claim_by_timing = claim_by_timing;
  table.classify_columns = classify_columns;
  table.colour_filter = colour_filter;
  table.complex_fft = complex_fft;
  table.covariance = covariance;
  table.direction_features = direction_features;
  table.dot_rows = dot_rows;
  table.fastica = fastica;
  table.first_variances = first_variances;
  table.fit_leakage = fit_leakage;
  table.full_rank_images = full_rank_images;
  table.image_powers = image_powers;
  table.improve_variances = improve_variances;
  table.invert = invert;
  table.iva_round = iva_round;
  table.joint_fit = joint_fit;
  table.joint_images = joint_images;
  table.joint_project = joint_project;
  table.laplace_round = laplace_round;
  table.linear_images = linear_images;
  table.low_rank_fit = low_rank_fit;
  table.low_rank_project = low_rank_project;
  table.main_directions = main_directions;
  table.multiply = multiply;
  table.natural_gradient = natural_gradient;
  table.normalise_rows = normalise_rows;
  table.onset_directions = onset_directions;
  table.outer_products = outer_products;
  table.pick_bins = pick_bins;
  table.pool_powers = pool_powers;
  table.power_ratios = power_ratios;
  table.predict_round = predict_round;
  table.real_fft = real_fft;
  table.refine = refine;
  table.relative_powers = relative_powers;
  table.settle_shapes = settle_shapes;
  table.share_out = share_out;
  table.spatial_signatures = spatial_signatures;
  table.spectrum_powers = spectrum_powers;
  table.split_bands = split_bands;
  table.squared_determinant = squared_determinant;
  table.unit_directions = unit_directions;
  table.whiten_columns = whiten_columns;
  table.whiten_frame = whiten_frame;
  table.whitened_products = whitened_products;
  table.write_lanes = write_lanes;
  return table;
}

}  // namespace

extern const Kernels kKernels = make_table();

}  // namespace mbica::detail::MBICA_INSTRUCTION_SET
