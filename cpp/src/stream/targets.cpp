#include "stream/targets.hpp"

#include "base/floors.hpp"

namespace mbica::detail {
namespace {

constexpr float kBlend = 0.4f;  // the weight of each new estimate
constexpr int kComparedBins = 1536, kComparedInJob = 96;

}  // namespace

Targets::Targets(int channels, int sources, int bins, int fade_hops)
    : channels_(channels),
      sources_(sources),
      filters_(bins, sources * channels),
      placement_(channels, sources, fade_hops) {
  reset();
}

void Targets::reset() {
  filters_.setZero();
  for (int n = 0; n < sources_; ++n) filters_.col(n * channels_).setConstant(1.0f / sources_);
  placement_.reset();
  likeness_ = {};
  energies_.setZero(sources_, channels_);
}

void Targets::append_steps(const Matrices& estimate, std::vector<Step>& steps) {
  steps.push_back(in_batches(std::min(estimate.bins, kComparedBins), kComparedInJob,
                             [this, &estimate](int bin, int) { compare(estimate, bin); }));
  steps.push_back({1, [this](int, int) { decide(); }});
  steps.push_back({sources_ * channels_, [this, &estimate](int job, int) {
                     const int n = job / channels_, m = job % channels_;
                     const auto spectrum = [&](const auto& first) {
                       return Eigen::ArrayXcf::Map(&first, estimate.bins);
                     };
                     auto own = filters_.col(job);
                     own += kBlend *
                            (spectrum(estimate.mixing(0, placement_.microphone(n), order_[n])) *
                                 spectrum(estimate.demixing(0, order_[n], m)) -
                             own);
                   }});
}

// Each new source goes to the output that it correlates with most. The sources have unit power,
// so the matrices alone give that correlation.
void Targets::compare(const Matrices& estimate, int bin) {
  for (int n = 0; n < sources_; ++n) {
    const int at = placement_.microphone(n);
    float power = kNearZero;
    for (int j = 0; j < sources_; ++j) power += std::norm(estimate.mixing(bin, at, j));
    const float weight = 1 / std::sqrt(power);  // so that a few loud bins do not decide alone
    for (int j = 0; j < sources_; ++j) {
      std::complex<float> passed = 0;
      for (int m = 0; m < channels_; ++m)
        passed += filters_(bin, n * channels_ + m) * estimate.mixing(bin, m, j);
      likeness_[n * sources_ + j] +=
          weight * (passed * std::conj(estimate.mixing(bin, at, j))).real();
    }
    for (int m = 0; m < channels_; ++m) energies_(n, m) += std::norm(estimate.mixing(bin, m, n));
  }
}

void Targets::decide() {
  order_ = best_order(likeness_.data(), sources_);
  SourceLevels in_order = energies_;
  for (int n = 0; n < sources_; ++n) in_order.row(n) = energies_.row(order_[n]);
  placement_.choose(in_order);
  likeness_ = {};
  energies_.setZero();
}

}  // namespace mbica::detail
