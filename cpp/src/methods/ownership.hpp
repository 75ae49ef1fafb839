// Whose each output of ICA is. Alignment gives every source one output in every bin. But where a
// source is absent or a microphone is spare, ICA splits a loud source in two, and no order mends
// that. So each output is shared out among the sources, by how well it fits theirs in the bins
// around: in when it sounds, and in where it comes from.
#pragma once

#include "methods/linear_filters.hpp"
#include "methods/pairwise_ica.hpp"

namespace mbica::detail {

// A source's image is the sum of its shares of the outputs' images.
struct SharedOutputs {
  Matrices outputs;
  int sources;
  Eigen::ArrayXXf shares;  // (bins, in whole Lanes x [source][output])
};

// Source n is the whole of output owned[n]. By default, every output is a source.
SharedOutputs keep_whole(Matrices outputs, std::vector<int> owned = {});

// The same, shared out. What outputs that nobody owns attract is left over. It uses up `ica`.
SharedOutputs share_out(PairwiseIca& ica, const std::vector<int>& owned, Workers& workers);

LinearFilters as_filters(std::shared_ptr<const SharedOutputs> model);

}  // namespace mbica::detail
