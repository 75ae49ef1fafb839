// The layers of the two small fitted networks. scripts/refit fits them, and writes their files.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "kernels/kernels.hpp"

namespace mbica::detail {

// A row for each item, and a column for each of its numbers.
using Table = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct Layer {
  Table weights;  // (inputs x outputs), the outputs filled up to whole Lanes
  Eigen::RowVectorXf bias;

  Table operator()(const Table& inputs) const;
  // Without the bias. `inputs` has as many rows as `sums`.
  void add(const float* inputs, Table& sums) const;
};

inline Table rectified(Table values) {
  values = values.cwiseMax(0.0f);
  return values;
}

template <class Logits>
auto probabilities(const Logits& logits) {
  return (1 + (-logits.array()).min(60.0f).exp()).inverse();
}

// In the order in which the networks use them.
const std::vector<Layer>& voicing_layers();
const std::vector<Layer>& judge_layers();

}  // namespace mbica::detail
