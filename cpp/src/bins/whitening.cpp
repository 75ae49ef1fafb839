#include "bins/whitening.hpp"

#include <Eigen/Dense>
#include <cmath>
#include <complex>

#include "base/refusals.hpp"

namespace mbica::detail {
namespace {

constexpr double kRelativeFloor = 1e-10;  // of the trace: 100 dB down
constexpr double kEmptyBinPower = 1e-30;  // whose whitener still fits in a float

template <int N>
using Square =
    Eigen::Matrix<std::complex<double>, N, N, Eigen::ColMajor,
                  N == Eigen::Dynamic ? kMaxChannels : N, N == Eigen::Dynamic ? kMaxChannels : N>;

// The lower triangle, with the floor added to the diagonal.
template <int N>
Square<N> unpack(const DoubleLanes* packed, int channels, int lane) {
  double trace = 0;
  for (int i = 0; i < channels; ++i) trace += packed[i * channels + i].lane[lane];
  require(std::isfinite(trace), Cause::kNotFinite,
          "the spectra hold NaN or infinite values; replace them first");
  Square<N> matrix = Square<N>::Zero(channels, channels);
  for (int i = 0; i < channels; ++i) {
    matrix(i, i) = packed[i * channels + i].lane[lane] + kRelativeFloor * trace + kEmptyBinPower;
    for (int j = 0; j < i; ++j) {
      matrix(i, j) = {packed[j * channels + i].lane[lane], -packed[i * channels + j].lane[lane]};
    }
  }
  return matrix;
}

template <class Matrix>
void store_lane(const Matrix& matrix, int lane, Lanes* lanes) {
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = 0; j < matrix.cols(); ++j) {
      const std::complex<float> value(matrix(i, j));
      (lanes++)->lane[lane] = value.real();
      (lanes++)->lane[lane] = value.imag();
    }
  }
}

// With no direction to drop, any square root will do, and Cholesky's is the cheapest. Eigen's LLT
// and triangular solver take several times as long as these loops at such sizes.
template <int N>
void whiten_all(const DoubleLanes* covariance, int channels, Lanes* whitener, Lanes* colouring) {
  for (int lane = 0; lane < kLanes; ++lane) {
    Square<N> root = unpack<N>(covariance, channels, lane);
    Square<N> inverse = Square<N>::Identity(channels, channels);
    for (int j = 0; j < root.cols(); ++j) {
      for (int k = 0; k < j; ++k) {
        for (int i = j; i < root.rows(); ++i) root(i, j) -= root(i, k) * std::conj(root(j, k));
        inverse.row(j) -= root(j, k) * inverse.row(k);
      }
      const double scale = 1 / std::sqrt(root(j, j).real());
      root.col(j) *= scale;
      inverse.row(j) *= scale;
    }
    store_lane(inverse, lane, whitener);
    store_lane(root, lane, colouring);
  }
}

void whiten_strongest(const DoubleLanes* covariance, int channels, int size, Lanes* whitener,
                      Lanes* colouring) {
  using Matrix = Square<Eigen::Dynamic>;
  for (int lane = 0; lane < kLanes; ++lane) {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(
        unpack<Eigen::Dynamic>(covariance, channels, lane));
    const auto directions = solver.eigenvectors().rightCols(size).rowwise().reverse();
    const auto levels = solver.eigenvalues().tail(size).reverse().cwiseSqrt();
    store_lane(Matrix(levels.cwiseInverse().asDiagonal() * directions.adjoint()), lane, whitener);
    store_lane(Matrix(directions * levels.asDiagonal()), lane, colouring);
  }
}

}  // namespace

void find_whitener(const DoubleLanes* covariance, int channels, int size, Lanes* whitener,
                   Lanes* colouring) {
  if (size < channels) return whiten_strongest(covariance, channels, size, whitener, colouring);
  if (size == 2) return whiten_all<2>(covariance, channels, whitener, colouring);
  if (size == 3) return whiten_all<3>(covariance, channels, whitener, colouring);
  if (size == 4) return whiten_all<4>(covariance, channels, whitener, colouring);
  whiten_all<Eigen::Dynamic>(covariance, channels, whitener, colouring);
}

}  // namespace mbica::detail
