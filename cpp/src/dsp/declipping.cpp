// Autoregressive interpolation (Janssen, Veldhuis and Vries 1986): fit a linear predictor to a
// block, choose the missing samples that it predicts best, and repeat.
#include "dsp/declipping.hpp"

#include <Eigen/Dense>

#include "dsp/framing.hpp"

namespace mbica::detail {
namespace {

constexpr double kBlockSeconds = 0.032;
constexpr double kPredictorSeconds = 0.008;  // about a pitch period
constexpr int kHighestOrder = 192;
constexpr int kMendingRounds = 3;
constexpr int kMostMissing = 400;  // in a block; past this, guesses are slow and poor
// Relative to the diagonals, which pure tones would leave singular.
constexpr double kPredictorLoading = 1e-8, kSolverLoading = 1e-10;
constexpr double kSilentEnergy = 1e-30;  // signals arrive at unit power

Eigen::VectorXd autocorrelation(const Eigen::VectorXd& x, int lags) {
  Eigen::VectorXd result(lags);
  for (int lag = 0; lag < lags; ++lag)
    result[lag] = x.head(x.size() - lag).dot(x.tail(x.size() - lag));
  return result;
}

// The prediction error filter, by Levinson's recursion.
Eigen::VectorXd fit_predictor(const Eigen::VectorXd& windowed, int order) {
  const Eigen::VectorXd r = autocorrelation(windowed, order + 1);
  Eigen::VectorXd filter = Eigen::VectorXd::Unit(order + 1, 0);
  double error = r[0] * (1 + kPredictorLoading) + kSilentEnergy;
  for (int m = 1; m <= order; ++m) {
    const double reflection = -filter.head(m).dot(r.segment(1, m).reverse()) / error;
    filter.head(m + 1) += (reflection * filter.head(m + 1).reverse()).eval();
    error *= 1 - reflection * reflection;
  }
  return filter;
}

// `missing` lie at least `order` samples from each end of the block.
void interpolate(Eigen::VectorXd& block, const std::vector<int>& missing,
                 const Eigen::VectorXd& window, int order) {
  const int count = static_cast<int>(missing.size());
  for (int round = 0; round < kMendingRounds; ++round) {
    const Eigen::VectorXd b =
        autocorrelation(fit_predictor(block.cwiseProduct(window), order), order + 1);
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(count, count);
    Eigen::VectorXd gradient(count);
    for (int i = 0; i < count; ++i) {
      const int at = missing[i];
      gradient[i] = b.dot(block.segment(at, order + 1)) +
                    b.tail(order).dot(block.segment(at - order, order).reverse());
      for (int j = i; j >= 0 && at - missing[j] <= order; --j) normal(i, j) = b[at - missing[j]];
      normal(i, i) *= 1 + kSolverLoading;
    }
    block(missing) -= normal.llt().solve(gradient);
  }
}

}  // namespace

std::vector<Peak> find_lost_peaks(const float* signal, std::int64_t samples, std::int64_t start,
                                  std::int64_t end, float low, float high, int sample_rate) {
  const int length = static_cast<int>(kBlockSeconds * sample_rate);
  const int order = std::min(kHighestOrder, static_cast<int>(kPredictorSeconds * sample_rate));
  const int context = length / 2 + order;
  const auto is_clipped = [&](float value) { return value == low || value == high; };
  const Eigen::VectorXd window =
      make_window(Window::kSine, length + 2 * context).square().cast<double>();

  std::vector<Peak> peaks;
  for (std::int64_t first = start; first < end; first += length) {
    const std::int64_t last = std::min(end, first + length), origin = first - context;
    if (std::none_of(signal + first, signal + last, is_clipped)) continue;
    Eigen::VectorXd block = Eigen::VectorXd::Zero(window.size());
    std::vector<int> missing;
    for (int i = 0; i < block.size(); ++i) {
      if (origin + i < 0 || origin + i >= samples) continue;
      block[i] = signal[origin + i];
      if (is_clipped(signal[origin + i]) && order <= i && i < block.size() - order)
        missing.push_back(i);
    }
    if (static_cast<int>(missing.size()) > std::min(kMostMissing, length)) continue;
    interpolate(block, missing, window, order);
    for (const int i : missing) {
      const std::int64_t sample = origin + i;
      const auto excess = static_cast<float>(block[i] - signal[sample]);
      // A peak can only have lain beyond the limit, and a wild guess is worse than none.
      const bool outwards = signal[sample] == high ? excess > 0 : excess < 0;
      if (first <= sample && sample < last && outwards && std::abs(excess) < 2 * (high - low))
        peaks.push_back({sample, excess});
    }
  }
  return peaks;
}

}  // namespace mbica::detail
