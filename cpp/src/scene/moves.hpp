#pragma once

#include <optional>

#include "base/workers.hpp"
#include "dsp/framing.hpp"
#include "scene/scene.hpp"

namespace mbica::detail {

constexpr double kStillSeconds = 5;  // moves closer together than this are not resolved

// The first sample at which a source moved, where everybody sounds at once. After a move, no single
// set of demixing matrices explains both sides nearly as well as one set for each side.
// The lulls of their scene are passed over.
std::optional<std::int64_t> find_move(Signals signals, std::int64_t samples, const Scene& scene,
                                      int sample_rate, Workers& workers);

}  // namespace mbica::detail
