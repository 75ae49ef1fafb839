#pragma once

#include "mbica/separate.hpp"

namespace mbica::detail {

// Who speaks when. energies: for each source, its own in each step of `step_s` seconds.
std::vector<Turn> find_turns(const std::vector<std::vector<float>>& energies, double step_s,
                             double duration_s);

}  // namespace mbica::detail
