#include "methods/wiener.hpp"

#include <Eigen/Core>
#include <algorithm>

namespace mbica::detail {
namespace {

constexpr int kLearningRounds = 5;
constexpr float kFirstLeakage = 0.1f;
// The linear stage was fitted to these very frames, so they show less leakage than there is.
constexpr float kLeakageMargin = 8;
constexpr float kNeighbourWeight = 0.5f;
constexpr float kLeastVariance = 1e-15f;  // signals arrive at unit power

constexpr float kLeastLeakage = 1e-6f;   // and its reciprocal the most
constexpr float kLeastEvidence = 1e-6f;  // in frames

}  // namespace

Wiener::Wiener(int bins, StageOutputs parts, int channels, int slots, int workers)
    : kernels_(choose_kernels()),
      bins_(bins),
      stride_(ceil_div(bins, kLanes) * kLanes),
      parts_(parts.sources + parts.leaves_residual),
      sources_(parts.sources),
      channels_(channels),
      memory_(slots, (parts_ + sources_) * stride_),
      scratch_(workers, memory_.length() + parts_ * sources_ * stride_),
      leakage_(parts_ * sources_, stride_),
      sums_(2 * parts_ * sources_, stride_) {
  start_leakage();
}

void Wiener::measure(Frame frame, float* levels) const {
  std::fill_n(levels, parts_ * stride_, 0.0f);
  for (int row = 0; row < parts_ * channels_; ++row) {
    kernels_.add_spectrum_power(floats(frame[row]), bins_, levels + row / channels_ * stride_);
  }
  for (int n = 0; n < sources_; ++n) {
    const Eigen::Map<Eigen::ArrayXf> power(levels + n * stride_, stride_);
    Eigen::Map<Eigen::ArrayXf> variance(levels + (parts_ + n) * stride_, stride_);
    const int inner = stride_ - 2;
    variance.segment(1, inner) = kLeastVariance + power.segment(1, inner) +
                                 kNeighbourWeight * (power.head(inner) + power.tail(inner));
    variance(0) = variance(1);
    variance(inner + 1) = variance(inner);
  }
}

WienerFrame Wiener::model(const float* levels) const {
  return {parts_, sources_, stride_, leakage_[0], levels + parts_ * stride_};
}

void Wiener::scale_leaks(float factor) {
  for (int part = 0; part < parts_; ++part) {
    for (int n = 0; n < sources_; ++n) {
      if (n != part) Eigen::Map<Eigen::ArrayXf>(leakage_[part * sources_ + n], stride_) *= factor;
    }
  }
}

void Wiener::start_leakage() {
  std::fill(leakage_.begin(), leakage_.end(), 1.0f);
  scale_leaks(kFirstLeakage);
}

void Wiener::observe(int slot, Frame frame, int) { measure(frame, memory_[slot]); }

void Wiener::fit(int slots, Workers&) {
  const int count = parts_ * sources_ * stride_;
  Eigen::Map<Eigen::ArrayXf> leakage(leakage_[0], count), sums(sums_[0], 2 * count);
  start_leakage();
  if (slots == 0) return;
  for (int round = 0; round < kLearningRounds; ++round) {
    sums.setConstant(kLeastEvidence);
    for (int slot = 0; slot < slots; ++slot) {
      kernels_.leakage_sums(model(memory_[slot]), memory_[slot], sums.data());
    }
    leakage =
        (leakage * sums.head(count) / sums.tail(count)).max(kLeastLeakage).min(1 / kLeastLeakage);
  }
  scale_leaks(kLeakageMargin);
}

void Wiener::apply(int, Frame frame, OutputFrame images, int worker) {
  float *levels = scratch_[worker], *gains = levels + memory_.length();
  measure(frame, levels);
  kernels_.wiener_gains(model(levels), gains);
  for (int n = 0; n < sources_; ++n) {
    for (int m = 0; m < channels_; ++m) {
      float* sum = floats(images[n * channels_ + m]);
      std::fill_n(sum, 2 * bins_, 0.0f);
      for (int part = 0; part < parts_; ++part) {
        kernels_.add_weighted_spectrum(floats(frame[part * channels_ + m]),
                                       gains + (n * parts_ + part) * stride_, bins_, sum);
      }
    }
  }
}

}  // namespace mbica::detail
