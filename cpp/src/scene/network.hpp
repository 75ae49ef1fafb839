// The layers of the small fitted networks. scripts/refit fits them, and writes their files.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "kernels/kernels.hpp"
#include "scene/slate.hpp"

namespace mbica::detail {

struct Layer {
  Table weights;  // (inputs x outputs), the outputs filled up to whole Lanes
  Eigen::RowVectorXf bias;

  int outputs() const { return static_cast<int>(weights.cols()); }
  // `inputs` has as many rows as the last argument.
  void apply(const Kernels& kernels, const float* inputs, TableView found) const;
  void add(const Kernels& kernels, const float* inputs, TableView sums) const;  // without the bias
};

// In place.
inline TableView rectify(TableView values) { return values = values.cwiseMax(0.0f); }

template <class Logits>
auto probabilities(const Logits& logits) {
  return (1 + (-logits.array()).min(60.0f).exp()).inverse();
}

// In the order in which the networks use them.
const std::vector<Layer>& voicing_layers();
const std::vector<Layer>& judge_layers();
const std::vector<Layer>& crowd_layers();

}  // namespace mbica::detail
