#include "subproblems.hpp"

#include "whitening.hpp"

namespace mbica::detail {

Subproblems::Subproblems(Shape problem_shape, int size, Selection selection, int workers)
    : kernels(choose_kernels()),
      shape(problem_shape),
      tiling(shape.bins),
      size_(size),
      selection_(std::move(selection)),
      whitener_(tiling.tiles(), 2 * size * shape.channels),
      colouring_(tiling.tiles(), 2 * size * shape.channels),
      demixing_(tiling.tiles(), 2 * size * shape.sources),
      samples_(workers, std::size_t{2} * shape.channels * count_columns(selection_, shape.frames)),
      matrix_(workers, 2 * shape.sources * shape.channels),
      covariance_(workers, shape.channels * shape.channels) {}

std::size_t Subproblems::product_lanes() const {
  return static_cast<std::size_t>(count_columns(selection_, shape.frames)) * size_ * size_;
}

Products Subproblems::whiten(const Spectra& spectra, int tile, int worker, Lanes* products) {
  const int columns = count_columns(selection_, spectra.frames);
  gather(spectra, selection_, tiling, tile, samples_[worker]);
  kernels.covariance(samples_[worker], columns, shape.channels, covariance_[worker]);
  find_whitener(covariance_[worker], shape.channels, size_, whitener_[tile], colouring_[tile]);
  kernels.whitened_products(samples_[worker], columns, shape.channels, whitener_[tile], size_,
                            products);
  return {products, columns, size_};
}

void Subproblems::start_from_identity(int tile) {
  std::fill_n(demixing_[tile], demixing_.length(), Lanes{});
  for (int n = 0; n < shape.sources; ++n) {
    std::fill_n(demixing_[tile][2 * n * (size_ + 1)].lane, kLanes, 1.0f);
  }
}

void Subproblems::start_from(const Lanes* matrix, int tile) {
  kernels.multiply(matrix, colouring_[tile], shape.sources, shape.channels, size_, demixing_[tile]);
}

const Lanes* Subproblems::channel_demixing(int tile, int worker) const {
  kernels.multiply(demixing_[tile], whitener_[tile], shape.sources, size_, shape.channels,
                   matrix_[worker]);
  return matrix_[worker];
}

const Lanes* Subproblems::mixing(int tile, int worker) const {
  Lanes inverse[2 * kMaxSources * kMaxSources];
  kernels.invert(demixing_[tile], size_, inverse);
  kernels.multiply(colouring_[tile], inverse, shape.channels, size_, size_, matrix_[worker]);
  return matrix_[worker];
}

void Subproblems::reorder(int tile, const Order* orders) {
  const int row_length = 2 * size_;
  Lanes before[2 * kMaxSources * kMaxSources];
  std::copy_n(demixing_[tile], demixing_.length(), before);
  for (int lane = 0; lane < kLanes; ++lane) {
    const Order& order = orders[tiling.nearest_bin(tile, lane)];
    for (int n = 0; n < shape.sources; ++n) {
      for (int j = 0; j < row_length; ++j) {
        demixing_[tile][n * row_length + j].lane[lane] =
            before[order[n] * row_length + j].lane[lane];
      }
    }
  }
}

void Subproblems::write(int tile, int worker, Matrices& matrices) const {
  const int lanes = tiling.real_lanes(tile);
  const auto copy = [&](const Lanes* matrix, int source_stride, int channel_stride, auto& target) {
    for (int n = 0; n < shape.sources; ++n) {
      for (int m = 0; m < shape.channels; ++m) {
        for (int lane = 0; lane < lanes; ++lane) {
          target[matrices.index(tiling.bin(tile, lane), n, m)] =
              complex_at(matrix, n * source_stride + m * channel_stride, lane);
        }
      }
    }
  };
  copy(channel_demixing(tile, worker), shape.channels, 1, matrices.demixing_data);
  copy(mixing(tile, worker), 1, shape.sources, matrices.mixing_data);
}

}  // namespace mbica::detail
