#include "methods/turn_gate.hpp"

#include <cmath>

namespace mbica::detail {
namespace {

constexpr double kBandHz = 60, kHighestHz = 8000;
constexpr double kHoldSeconds = 0.25, kSmoothingSeconds = 0.15;
constexpr double kLevelSeconds = 60;  // of a talker's own speech
constexpr float kMostBoost = 30;      // in power: 15 dB
// An output is half open at this share of the leader's activity, and at far less if it leaks less.
constexpr float kHalfOpen = 0.1f, kUsualLeak = 0.18f;
// A leak is a power against the leader's. Falling four times as fast, it finds the lowest fifth.
constexpr double kLeakRiseSeconds = 5, kLeakFallSeconds = 1.25;
constexpr float kLeastLeak = 1e-2f;
constexpr float kAudibleShare = 0.1f;  // of a talker's level
// These keep slow, subnormal numbers out.
constexpr float kSilentPower = 1e-30f, kLeastShare = 1e-9f, kLeastLead = 1e-3f;

float decay(int hop, int sample_rate, double seconds) {
  return std::exp(-hop / (seconds * sample_rate));
}

}  // namespace

TurnGate::TurnGate(int sample_rate, int length, int hop, int sources, int channels, int slots)
    : sources_(sources),
      channels_(channels),
      bins_(length / 2 + 1),
      band_bins_(std::max(1L, std::lround(kBandHz * length / sample_rate))),
      hold_decay_(decay(hop, sample_rate, kHoldSeconds)),
      smoothing_decay_(decay(hop, sample_rate, kSmoothingSeconds)),
      level_decay_(decay(hop, sample_rate, kLevelSeconds)),
      leak_rise_(1 / decay(hop, sample_rate, kLeakRiseSeconds)),
      leak_fall_(decay(hop, sample_rate, kLeakFallSeconds)),
      gains_(slots, BySource::Ones()),
      claims_(slots, BySource::Zero()) {
  const int bands = static_cast<int>(std::min(0.5, kHighestHz / sample_rate) * length) / band_bins_;
  powers_.assign(slots, BandPowers::Zero(kMaxSources, bands));
  reset();
}

void TurnGate::reset() {
  amplitudes_ = levels_ = held_ = BySource::Zero();
  leaks_.setConstant(kUsualLeak);
}

void TurnGate::observe(int slot, Frame frame, int) {
  BandPowers& powers = powers_[slot].setConstant(kSilentPower);
  for (int row = 0; row < sources_ * channels_; ++row) {
    const auto bands = Eigen::ArrayXXf::Map(floats(frame[row]), 2 * band_bins_, powers.cols());
    powers.row(row / channels_) += bands.square().colwise().sum();
  }
}

// The first round learns the levels and leaks.
void TurnGate::fit(int slots, Workers&) {
  for (int i = 0; i < 2 * slots; ++i) follow(i % slots, 1);
}

// A band counts for the source that clearly leads in it, and a little more if it is loud.
TurnGate::BySource TurnGate::measure_activities(const BandPowers& powers) {
  amplitudes_ = smoothing_decay_ * amplitudes_ + powers.sqrt().rowwise().sum();
  levels_ = levels_.max(amplitudes_);
  const BySource boosts = (levels_.maxCoeff() / levels_).square().min(kMostBoost);
  BySource activities = BySource::Zero();
  for (int band = 0; band < powers.cols(); ++band) {
    const BySource boosted = powers.col(band) * boosts;
    const float total = boosted.sum();
    activities += (boosted / total + kLeastLead).square().square() * std::sqrt(std::sqrt(total));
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

void TurnGate::follow(int slot, float passed_on) {
  const BySource activities = measure_activities(powers_[slot]);
  held_ = activities.max(hold_decay_ * held_);
  int leader;
  const BySource strengths = (held_ / held_.maxCoeff(&leader) + kLeastShare).cube();
  levels_[leader] *= level_decay_;
  const BySource relative = activities / activities.maxCoeff() + kLeastShare;
  follow_leaks(relative.sqrt().sqrt(), leader);
  const BySource half = (kHalfOpen * (leaks_ / kUsualLeak).min(1.0f).cube()).cube();
  gains_[slot] = (1 + half) * strengths / (strengths + half);
  claims_[slot] = gains_[slot] * relative;
  claims_[slot] *= passed_on / claims_[slot].head(sources_).sum();
}

void TurnGate::apply(int index, Frame frame, OutputFrame images, int) {
  constexpr int kPiece = 256;  // floats
  const BySource &gains = gains_[index], &claims = claims_[index];
  for (int m = 0; m < channels_; ++m) {
    for (int first = 0; first < 2 * bins_; first += kPiece) {
      const int count = std::min(kPiece, 2 * bins_ - first);
      const auto piece = [&](auto spectra, int n) {
        return Eigen::ArrayXf::Map(floats(spectra[n * channels_ + m]) + first, count);
      };
      Eigen::Array<float, Eigen::Dynamic, 1, 0, kPiece> taken = Eigen::ArrayXf::Zero(count);
      for (int n = 0; n < sources_; ++n) taken += (1 - gains[n]) * piece(frame, n);
      for (int n = 0; n < sources_; ++n)
        piece(images, n) = gains[n] * piece(frame, n) + claims[n] * taken;
    }
  }
}

}  // namespace mbica::detail
