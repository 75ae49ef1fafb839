#include "wiener.hpp"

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

float* floats(Wiener::Complex* values) { return reinterpret_cast<float*>(values); }

}  // namespace

Wiener::Wiener(int bins, int parts, int sources, int channels, int memory)
    : kernels_(choose_kernels()),
      bins_(bins),
      stride_(ceil_div(bins, kLanes) * kLanes),
      parts_(parts),
      sources_(sources),
      channels_(channels),
      memory_(memory, (parts + sources) * stride_),
      leakage_(parts * sources, stride_),
      sums_(2 * parts * sources, stride_) {
  learn(0);
}

void Wiener::measure(Frame frame, float* levels) const {
  const auto spectrum = [&](int part, int channel) {
    return Eigen::Map<Eigen::ArrayXcf>(frame.spectra + (part * channels_ + channel) * frame.stride,
                                       bins_);
  };
  std::fill_n(levels, parts_ * stride_, 0.0f);
  for (int m = 0; m < channels_; ++m) {
    for (int part = 0; part < parts_; ++part) {
      if (part < parts_ - 1) spectrum(parts_ - 1, m) -= spectrum(part, m);
      kernels_.add_spectrum_power(floats(spectrum(part, m).data()), bins_, levels + part * stride_);
    }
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

void Wiener::remember(Frame frame, int slot) { measure(frame, memory_[slot]); }

void Wiener::learn(int slots) {
  const int count = parts_ * sources_ * stride_;
  Eigen::Map<Eigen::ArrayXf> leakage(leakage_[0], count), sums(sums_[0], 2 * count);
  leakage.setOnes();
  scale_leaks(kFirstLeakage);
  if (slots == 0) return;
  for (int round = 0; round < kLearningRounds; ++round) {
    sums.setConstant(1e-6f);
    for (int slot = 0; slot < slots; ++slot) {
      kernels_.leakage_sums(model(memory_[slot]), memory_[slot], sums.data());
    }
    leakage = (leakage * sums.head(count) / sums.tail(count)).max(1e-6f).min(1e6f);
  }
  scale_leaks(kLeakageMargin);
}

Buffer<float> Wiener::make_scratch() const {
  return Buffer<float>(memory_.length() + parts_ * sources_ * stride_);
}

void Wiener::filter(Frame frame, Frame sources, const Buffer<float>& scratch) const {
  float *levels = scratch.data(), *gains = levels + memory_.length();
  measure(frame, levels);
  kernels_.wiener_gains(model(levels), gains);
  for (int n = 0; n < sources_ - 1; ++n) {
    for (int m = 0; m < channels_; ++m) {
      Complex* sum = sources.spectra + (n * channels_ + m) * sources.stride;
      std::fill_n(floats(sum), 2 * bins_, 0.0f);
      for (int part = 0; part < parts_; ++part) {
        kernels_.add_weighted_spectrum(
            floats(frame.spectra + (part * channels_ + m) * frame.stride),
            gains + (n * parts_ + part) * stride_, bins_, floats(sum));
      }
    }
  }
}

}  // namespace mbica::detail
