#pragma once

#include "mbica/separate.hpp"

namespace mbica::detail {

// As `separate`, but the result has no images and no residual, which take most of its memory.
Result separate_sources(Input mixture, int sample_rate, const Options& options);

}  // namespace mbica::detail
