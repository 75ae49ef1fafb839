#include "stream/causal_fit.hpp"

#include <utility>

namespace mbica::detail {
namespace {

constexpr int kGradientRounds = 6;
// Against one for the mean bin. Quiet bins count for more than their power, because they are heard.
constexpr float kPowerExponent = 0.7f;
constexpr float kLeastBinWeight = 1e-2f;
constexpr float kLoading = 1e-2f;  // of a bin's trace
constexpr float kVanishing = 1e-30f;
constexpr int kFittedBinsInJob = 96;

using SmallMatrix = Eigen::Matrix<std::complex<float>, Eigen::Dynamic, Eigen::Dynamic, 0,
                                  kMaxStreamChannels, kMaxStreamChannels>;

// By Gauss-Jordan without pivots, which suits a positive matrix.
void invert(SmallMatrix& matrix) {
  for (int p = 0; p < matrix.rows(); ++p) {
    const float scale = 1 / std::exchange(matrix(p, p), 1).real();
    for (auto& entry : matrix.col(p)) entry *= scale;
    for (int j = 0; j < matrix.cols(); ++j) {
      if (j == p) continue;
      const std::complex<float> factor = std::exchange(matrix(p, j), 0);
      for (int i = 0; i < matrix.rows(); ++i) matrix(i, j) -= factor * matrix(i, p);
    }
  }
}

}  // namespace

CausalFit::CausalFit(const StreamTiming& timing, int channels, int sources)
    : channels_(channels),
      sources_(sources),
      taps_(timing.taps),
      lookahead_(timing.lookahead),
      fft_(timing.ica_length),
      scratch_(fft_.make_scratch()),
      support_(Eigen::ArrayXf::Zero(fft_.length())),
      delay_(fft_.bins()),
      row_(fft_.bins()),
      weights_(Eigen::ArrayXXcf::Zero(fft_.bins(), channels * channels)),
      inverses_(weights_),
      spectra_(Eigen::ArrayXXcf::Zero(fft_.bins(), sources * channels)),
      filters_(Eigen::ArrayXXf::Zero(fft_.length(), sources * channels)),
      residuals_(filters_),
      directions_(filters_),
      products_(filters_) {
  support_.head(taps_).setOnes();
  filters_(lookahead_, 0) = 1;
  fft_.forward(filters_.data(), support_.data(), delay_.data(), scratch_);
  reset();
}

void CausalFit::reset() {
  filters_.setZero();
  for (int n = 0; n < sources_; ++n) filters_(lookahead_, n * channels_) = 1.0f / sources_;
}

void CausalFit::weigh(const Matrices& estimate, int bin) {
  SmallMatrix matrix = SmallMatrix::Zero(channels_, channels_);
  for (int n = 0; n < sources_; ++n) {
    for (int i = 0; i < channels_; ++i) {
      for (int j = 0; j < channels_; ++j)
        matrix(i, j) += std::conj(estimate.mixing(bin, i, n)) * estimate.mixing(bin, j, n);
    }
  }
  const float power = matrix.trace().real() + kVanishing;
  const float weight = std::pow(power / mean_power_, kPowerExponent) + kLeastBinWeight;
  for (auto& entry : matrix.reshaped()) entry = entry / power * weight;
  for (int i = 0; i < channels_; ++i) matrix(i, i) += kLoading * weight;
  weights_.row(bin) = matrix.reshaped().transpose();
  invert(matrix);
  inverses_.row(bin) = matrix.reshaped().transpose();
}

void CausalFit::append_transform(const Eigen::ArrayXXf& from, std::vector<Step>& steps) {
  steps.push_back({sources_ * channels_, [this, &from](int job, int) {
                     fft_.forward(&from(0, job), support_.data(), &spectra_(0, job), scratch_);
                   }});
}

// Of each bin's matrix and the spectra, back in time and cut to the taps.
void CausalFit::append_product(const Eigen::ArrayXXcf& matrices, Eigen::ArrayXXf& to,
                               std::vector<Step>& steps) {
  steps.push_back({sources_ * channels_, [this, &matrices, &to](int job, int) {
                     const int i = job % channels_;
                     row_.setZero();
                     for (int j = 0; j < channels_; ++j)
                       row_ += matrices.col(j * channels_ + i) * spectra_.col(job - i + j);
                     to.col(job).setZero();
                     fft_.add_inverse(row_.data(), support_.data(), &to(0, job), scratch_);
                   }});
}

// `products_` holds the preconditioned residual.
void CausalFit::turn(int source, bool first) {
  const auto better = of_source(products_, source);
  const float progress = (better * of_source(residuals_, source)).sum();
  const float before = std::exchange(progress_[source], progress);
  auto direction = of_source(directions_, source);
  if (first || before <= kVanishing) {
    direction = better;
  } else {
    direction = better + progress / before * direction;
  }
}

// `products_` holds Q times the direction.
void CausalFit::advance(int source) {
  const auto direction = of_source(directions_, source), bent = of_source(products_, source);
  const float curvature = (direction * bent).sum(), step = progress_[source] / curvature;
  if (!(curvature > kVanishing && std::isfinite(curvature) && std::isfinite(step))) return;
  of_source(filters_, source) += step * direction;
  of_source(residuals_, source) -= step * bent;
}

void CausalFit::append_steps(const Matrices& estimate, const Eigen::ArrayXXcf& targets,
                             std::vector<Step>& steps) {
  steps.push_back({1, [this, &estimate](int, int) {
                     const auto& all = estimate.mixing_data;
                     mean_power_ =
                         kVanishing +
                         Eigen::VectorXcf::Map(all.data(), all.size()).squaredNorm() / fft_.bins();
                   }});
  steps.push_back(in_batches(fft_.bins(), kFittedBinsInJob,
                             [this, &estimate](int bin, int) { weigh(estimate, bin); }));
  append_transform(filters_, steps);
  steps.push_back({sources_ * channels_, [this, &targets](int job, int) {
                     spectra_.col(job) = targets.col(job) * delay_ - spectra_.col(job);
                   }});
  append_product(weights_, residuals_, steps);
  for (int round = 0; round < kGradientRounds; ++round) {
    append_transform(residuals_, steps);
    append_product(inverses_, products_, steps);
    steps.push_back({sources_, [this, round](int source, int) { turn(source, round == 0); }});
    append_transform(directions_, steps);
    append_product(weights_, products_, steps);
    steps.push_back({sources_, [this](int source, int) { advance(source); }});
  }
}

}  // namespace mbica::detail
