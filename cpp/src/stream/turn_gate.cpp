#include "stream/turn_gate.hpp"

#include <cmath>

#include "dsp/framing.hpp"

namespace mbica::detail {
namespace {

constexpr double kBandHz = 60, kGatedToHz = 8000;
constexpr double kOpenHoldSeconds = 0.25, kGateSmoothingSeconds = 0.15;
constexpr double kLevelSeconds = 60;  // of a talker's own speech
constexpr float kMostBoost = 30;      // in power: 15 dB
// An output is half open at this share of the leader's activity, and at far less if it leaks less.
constexpr float kHalfOpen = 0.1f, kUsualCrosstalk = 0.18f;
// A leak is a power against the leader's. Falling four times as fast, it finds the lowest fifth.
constexpr double kLeakRiseSeconds = 5, kLeakFallSeconds = 1.25;
constexpr float kLeastLeak = 1e-2f;
constexpr float kAudibleShare = 0.1f;  // of a talker's level
// These keep slow, subnormal numbers out.
constexpr float kShutPower = 1e-30f, kShareFloor = 1e-9f, kLeadFloor = 1e-3f;

float decay(int hop, int sample_rate, double seconds) {
  return std::exp(-hop / (seconds * sample_rate));
}

}  // namespace

TurnGate::TurnGate(int sample_rate, int length, int hop, int sources)
    : sources_(sources),
      band_bins_(std::max(1L, std::lround(kBandHz * length / sample_rate))),
      hold_decay_(decay(hop, sample_rate, kOpenHoldSeconds)),
      smoothing_decay_(decay(hop, sample_rate, kGateSmoothingSeconds)),
      level_decay_(decay(hop, sample_rate, kLevelSeconds)),
      leak_rise_(1 / decay(hop, sample_rate, kLeakRiseSeconds)),
      leak_fall_(decay(hop, sample_rate, kLeakFallSeconds)),
      taken_(length / 2 + 1) {
  const int bands = static_cast<int>(std::min(0.5, kGatedToHz / sample_rate) * length) / band_bins_;
  powers_.setConstant(kMostIcaSources, bands, kShutPower);
  reset();
}

void TurnGate::reset() {
  amplitudes_ = levels_ = held_ = BySource::Zero();
  leaks_.setConstant(kUsualCrosstalk);
}

// A band counts for the source that clearly leads in it, and a little more if it is loud.
TurnGate::BySource TurnGate::measure_activities(const Eigen::ArrayXXcf& spectra) {
  for (int n = 0; n < sources_; ++n) {
    const auto bands = Eigen::ArrayXXf::Map(floats(&spectra(0, n)), 2 * band_bins_, powers_.cols());
    powers_.row(n) = bands.square().colwise().sum() + kShutPower;
  }
  amplitudes_ = smoothing_decay_ * amplitudes_ + powers_.sqrt().rowwise().sum();
  levels_ = levels_.max(amplitudes_);
  const BySource boosts = (levels_.maxCoeff() / levels_).square().min(kMostBoost);
  BySource activities = BySource::Zero();
  for (int band = 0; band < powers_.cols(); ++band) {
    const BySource boosted = powers_.col(band) * boosts;
    const float total = boosted.sum();
    activities += (boosted / total + kLeadFloor).square().square() * std::sqrt(std::sqrt(total));
  }
  return activities;
}

void TurnGate::follow_leaks(const BySource& shares, int leader) {
  if (amplitudes_[leader] < kAudibleShare * levels_[leader]) return;
  for (int n = 0; n < sources_; ++n) {
    if (n == leader) continue;
    leaks_[n] = std::max(kLeastLeak, leaks_[n] * (shares[n] > leaks_[n] ? leak_rise_ : leak_fall_));
  }
}

void TurnGate::apply(Eigen::ArrayXXcf& spectra, const ByOutput& open, float passed_on) {
  const BySource activities = measure_activities(spectra);
  held_ = activities.max(hold_decay_ * held_);
  int leader;
  const BySource strengths = (held_ / held_.maxCoeff(&leader) + kShareFloor).cube();
  levels_[leader] *= level_decay_;
  const BySource relative = activities / activities.maxCoeff() + kShareFloor;
  follow_leaks(relative.sqrt().sqrt(), leader);
  const BySource half = (kHalfOpen * (leaks_ / kUsualCrosstalk).min(1.0f).cube()).cube();
  const ByOutput gains = ((1 + half) * strengths / (strengths + half)).head(sources_).max(open);
  BySource claims = BySource::Zero();
  claims.head(sources_) = gains * relative.head(sources_);
  claims *= passed_on / claims.sum();
  taken_.setZero();
  for (int n = 0; n < sources_; ++n) taken_ += (1 - gains[n]) * spectra.col(n);
  for (int n = 0; n < sources_; ++n)
    spectra.col(n) = gains[n] * spectra.col(n) + claims[n] * taken_;
}

}  // namespace mbica::detail
