#include "bins/bin_matrices.hpp"

#include "bins/whitening.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {

void reorder_rows(const Tiling& tiling, int tile, const Order* orders, int rows, int row_length,
                  Lanes* matrix) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const Order& order = orders[tiling.nearest_bin(tile, lane)];
    if (order == kUnchanged) continue;
    for (int j = 0; j < row_length; ++j) {
      float before[kMaxSources];
      for (int n = 0; n < rows; ++n) before[n] = matrix[n * row_length + j].lane[lane];
      for (int n = 0; n < rows; ++n) matrix[n * row_length + j].lane[lane] = before[order[n]];
    }
  }
}

BinMatrices::BinMatrices(Shape problem_shape, int size, Selection selection, int workers)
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

std::size_t BinMatrices::product_lanes() const {
  return static_cast<std::size_t>(count_columns(selection_, shape.frames)) * size_ * size_;
}

Products BinMatrices::whiten(const Spectra& spectra, int tile, int worker, Lanes* products) {
  const int columns = count_columns(selection_, spectra.frames);
  gather(kernels, spectra, selection_, tiling, tile, samples_[worker]);
  kernels.covariance(samples_[worker], columns, shape.channels, covariance_[worker]);
  find_whitener(covariance_[worker], shape.channels, size_, whitener_[tile], colouring_[tile]);
  kernels.whitened_products(samples_[worker], columns, shape.channels, whitener_[tile], size_,
                            products);
  return {products, columns, size_};
}

void BinMatrices::whiten_centre(int tile, int worker, int frames, int lanes, Lanes* products) {
  for (std::ptrdiff_t i = 0; i < samples_.length(); ++i)
    array_of(samples_[worker][i]).tail(kLanes - lanes).setZero();
  kernels.whitened_products(samples_[worker], frames, shape.channels, whitener_[tile], size_,
                            products);
}

void BinMatrices::start_from_identity(int tile) {
  std::fill_n(demixing_[tile], demixing_.length(), Lanes{});
  for (int n = 0; n < shape.sources; ++n) {
    std::fill_n(demixing_[tile][2 * n * (size_ + 1)].lane, kLanes, 1.0f);
  }
}

void BinMatrices::start_from(const Lanes* matrix, int tile) {
  kernels.multiply(matrix, colouring_[tile], shape.sources, shape.channels, size_, demixing_[tile]);
}

const Lanes* BinMatrices::channel_demixing(int tile, int worker) {
  kernels.multiply(demixing_[tile], whitener_[tile], shape.sources, size_, shape.channels,
                   matrix_[worker]);
  return matrix_[worker];
}

const Lanes* BinMatrices::mixing(int tile, int worker) {
  Lanes inverse[2 * kMaxSources * kMaxSources];
  kernels.invert(demixing_[tile], size_, inverse);
  kernels.multiply(colouring_[tile], inverse, shape.channels, size_, size_, matrix_[worker]);
  return matrix_[worker];
}

void BinMatrices::reorder(int tile, const Order* orders) {
  reorder_rows(tiling, tile, orders, shape.sources, 2 * size_, demixing_[tile]);
}

void BinMatrices::write(int tile, int worker, Matrices& matrices) {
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
