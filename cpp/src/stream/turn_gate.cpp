#include "stream/turn_gate.hpp"

#include <cmath>

namespace mbica::detail {
namespace {

constexpr double kBandHz = 250, kHighestHz = 8000;
constexpr double kHoldSeconds = 0.25, kSmoothingSeconds = 0.15;
constexpr double kLevelSeconds = 60;                         // of a talker's own speech
constexpr float kMostBoost = 30;                             // in power: 15 dB
constexpr float kHalfOpen = 0.09f;                           // of the leader's activity
constexpr float kSilentPower = 1e-30f, kLeastShare = 1e-6f;  // keep slow, subnormal numbers out

float decay_per_hop(const StreamTiming& timing, double seconds) {
  return std::exp(-timing.hop / (seconds * timing.sample_rate));
}

}  // namespace

TurnGate::TurnGate(const StreamTiming& timing)
    : band_bins_(std::max(1L, std::lround(kBandHz * timing.wiener_length / timing.sample_rate))),
      hold_decay_(decay_per_hop(timing, kHoldSeconds)),
      smoothing_decay_(decay_per_hop(timing, kSmoothingSeconds)),
      level_decay_(decay_per_hop(timing, kLevelSeconds)),
      powers_(kMaxStreamSources, static_cast<int>(std::min(0.5, kHighestHz / timing.sample_rate) *
                                                  timing.wiener_length) /
                                     band_bins_),
      taken_(timing.wiener_length / 2 + 1) {
  reset();
}

void TurnGate::reset() { amplitudes_ = levels_ = held_ = BySource::Zero(); }

// A band counts for the source that clearly leads in it, and a little more if it is loud.
TurnGate::BySource TurnGate::measure_activities(const Eigen::ArrayXXcf& spectra) {
  powers_.setConstant(kSilentPower);
  for (int n = 0; n < spectra.cols(); ++n) {
    for (int band = 0; band < powers_.cols(); ++band)
      powers_(n, band) += spectra.col(n).segment(band * band_bins_, band_bins_).abs2().sum();
  }
  amplitudes_ = smoothing_decay_ * amplitudes_ + powers_.sqrt().rowwise().sum();
  levels_ = levels_.max(amplitudes_);
  const BySource boosts = (levels_.maxCoeff() / levels_).square().min(kMostBoost);
  BySource activities = BySource::Zero();
  for (int band = 0; band < powers_.cols(); ++band) {
    const BySource boosted = powers_.col(band) * boosts;
    const float total = boosted.sum();
    activities += (boosted / total + kLeastShare).square().square() * std::sqrt(std::sqrt(total));
  }
  return activities;
}

void TurnGate::apply(Eigen::ArrayXXcf& spectra, float passed_on) {
  const BySource activities = measure_activities(spectra);
  held_ = activities.max(hold_decay_ * held_);
  int leader;
  const BySource strengths = (held_ / held_.maxCoeff(&leader) + kLeastShare).cube();
  levels_[leader] *= level_decay_;
  const float half = std::pow(kHalfOpen, 3.0f);
  const BySource gains = (1 + half) * strengths / (strengths + half);
  BySource claims = gains * (activities / activities.maxCoeff() + kLeastShare);
  claims *= passed_on / claims.head(spectra.cols()).sum();

  taken_.setZero();
  for (int n = 0; n < spectra.cols(); ++n) taken_ += (1 - gains[n]) * spectra.col(n);
  for (int n = 0; n < spectra.cols(); ++n)
    spectra.col(n) = gains[n] * spectra.col(n) + claims[n] * taken_;
}

}  // namespace mbica::detail
