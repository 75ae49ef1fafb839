// Every decision about a recording. Python and the C++ layer both follow this one plan.
#pragma once

#include <cstdint>

#include "mbica/spectra.hpp"
#include "recording.hpp"
#include "tiling.hpp"

namespace mbica::detail {

using Starts = std::vector<std::int64_t>;  // each frame's first sample, which may be negative

struct Plan {
  Settings settings;
  Starts estimation_frames;
  Starts wiener_frames;  // those that the Wiener stage learns from
  int filter_hop;        // at which the linear stage is applied
  int linear_outputs;    // images to synthesise; the last source or the remainder is what is left
};

constexpr double kWienerSeconds = 0.064;

// These refuse what is wrong on sight, before anything is allocated. Each includes the one before.
void check_options(const Options& options);
void check_format(int channels, int sample_rate, const Options& options);
void check_request(std::size_t samples, int channels, int sample_rate, const Options& options);

// Sets the method and its lateral bins, or refuses those that it cannot have.
Settings choose_method(const Options& options);

// For the default method, this also mends a clipped recording.
Plan make_plan(Recording& recording, int sample_rate, const Options& options, Workers& workers);

}  // namespace mbica::detail
