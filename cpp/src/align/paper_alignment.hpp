// The paper's solution to the permutation problem, on power ratios.
#pragma once

#include "align/profiles.hpp"
#include "base/workers.hpp"

namespace mbica::detail {

// As in k-means: each bin takes the order that best matches the mean over all bins.
void cluster_coarsely(const Kernels& kernels, const Profiles& ratios, std::vector<Order>& orders,
                      Workers& workers);

// Each bin takes the order that best matches three bins to each side, its double and its half.
void correct_locally(const Profiles& ratios, std::vector<Order>& orders, Workers& workers);

}  // namespace mbica::detail
