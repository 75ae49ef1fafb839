#pragma once

#include <Eigen/Core>

namespace mbica::detail {

// A row for each item, and a column for each of its numbers.
using Table = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

using TableView = Eigen::Map<Table>;
using SquareView = Eigen::Map<Eigen::ArrayXXf>;
using ColumnView = Eigen::Map<Eigen::ArrayXf>;

// Memory for arrays whose size follows the number of sightings, so that a stream need not allocate.
class Slate {
 public:
  explicit Slate(Eigen::Index most_values) : values_(Eigen::ArrayXf::Zero(most_values)) {}

  TableView table(Eigen::Index rows, Eigen::Index columns) {
    eigen_assert(rows * columns <= values_.size());
    return {values_.data(), rows, columns};
  }
  // One of several that lie end to end.
  SquareView square(Eigen::Index count, int number = 0) {
    return {table(number + 1, count * count).row(number).data(), count, count};
  }
  ColumnView column(Eigen::Index count, int number = 0) {
    return {table(number + 1, count).row(number).data(), count};
  }

 private:
  Eigen::ArrayXf values_;
};

}  // namespace mbica::detail
