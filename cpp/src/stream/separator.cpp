#include "stream/separator.hpp"

#include "input/restoration.hpp"

namespace mbica::detail {
namespace {

constexpr float kLargestLiveSample = 1e10f;  // beyond this, powers would overflow
constexpr float kLeastOffset = 1e-20f;       // or it would decay into slow, subnormal numbers
constexpr double kOffsetSeconds = 0.1;
constexpr double kMatchSeconds = 1;

}  // namespace

Separator::Separator(const StreamTiming& timing, int channels, int outputs)
    : timing_(timing),
      ica_sources_(std::min({channels, outputs, kMostIcaSources})),
      offset_rate_(1 / (kOffsetSeconds * timing.sample_rate)),
      input_{{1, channels}, {1, channels}, {timing, channels}},
      scene_(timing, channels, outputs, ica_sources_, input_),
      turns_(timing, channels, scene_.shapes()),
      activity_(outputs, 1.0f * timing.hop / timing.sample_rate),
      matches_(outputs, ica_sources_),
      ramp_(Eigen::ArrayXf::LinSpaced(timing.hop, 1.0f / timing.hop, 1)),
      outputs_(timing.hop, outputs) {
  if (ica_sources_ > 1) crowd_.emplace(timing, channels, ica_sources_);
  input_.raw = input_.centred = {
      std::max({scene_.span(), turns_.span(), crowd_ ? crowd_->span() : 0}), channels};
  offsets_.resize(channels);
  reset();
}

void Separator::reset() {
  forget_samples();
  input_.meters.reset();
  scene_.reset();
  turns_.reset();
  if (crowd_) crowd_->reset();
  activity_.reset();
  route_ = scene_.crowding().route();
  sources_ = kUnchanged;
  matches_.setZero();
  crowd_share_ = 0;
}

void Separator::forget_samples() {
  input_.raw.clear();
  input_.centred.clear();
  turns_.forget_samples();
  if (crowd_) crowd_->forget_samples();
  activity_.fall_silent();
  offsets_.setZero();
  outputs_.setZero();
  filled_ = 0;
  lead_in_ = timing_.latency;
}

void Separator::push(Sample sample, bool heard) {
  if (!(sample.abs() <= kLargestLiveSample).all()) sample.setZero();
  input_.raw.push(sample);
  offsets_ += offset_rate_ * (sample - offsets_);
  input_.centred.push(sample -= offsets_);
  if (heard) scene_.tick(held);
  if (heard && route_ != Route::kTurns) crowd_->tick(input_, held);
  lead_in_ -= lead_in_ > 0;
  if (++filled_ == timing_.hop) filter_hop();
}

void Separator::filter_hop() {
  filled_ = 0;
  offsets_ = (offsets_.abs() < kLeastOffset).select(0, offsets_);
  input_.meters.measure(input_.raw.last(timing_.hop));
  follow_route();

  ByOutput powers = ByOutput::Zero(outputs_.cols());
  outputs_.setZero();
  if (route_ != Route::kCrowd || crowd_share_ < 1) {
    outputs_ = turns_.filter(input_, scene_.talk(), denoise);
    powers = turns_.powers();
  }
  if (route_ != Route::kTurns || crowd_share_ > 0) {
    const ByOutput of_crowd = add_crowd();
    if (crowd_share_ > 0) powers = of_crowd;
  }
  activity_.follow(powers, scene_.talk(), known());
  const float limit = kLargestGain * input_.meters.recent_peak();
  outputs_ = outputs_.min(limit).max(-limit);
}

ByOutput Separator::known() const {
  return scene_.lineup().known.max(scene_.crowding().ica_knows_better() ? 1.0f : 0.0f);
}

void Separator::follow_route() {
  const Route next = scene_.crowding().route();
  if (next == route_) return;
  if (route_ == Route::kTurns) {
    crowd_->reset();
    matches_.setZero();
  } else if (next == Route::kCrowd) {
    // ICA's sources go to the outputs that have carried them.
    const int outputs = static_cast<int>(outputs_.cols());
    const double scale = matches_.abs().maxCoeff() + kLeastPower;
    Scores scores{};
    for (int n = 0; n < outputs; ++n) {
      for (int j = 0; j < ica_sources_; ++j)  // a tie goes to the first outputs
        scores[n * outputs + j] = static_cast<float>(matches_(n, j) / scale) - 1e-4f * n;
    }
    sources_ = best_order(scores.data(), outputs);
  } else if (route_ == Route::kCrowd) {
    // The other filter's frames must overlap again before it is heard.
    turns_.forget_samples();
    crowd_share_ += 1.0f * timing_.latency / timing_.hop / timing_.fade_hops;
  }
  route_ = next;
}

// Fades ICA's sources into the outputs, and returns their powers.
ByOutput Separator::add_crowd() {
  const int outputs = static_cast<int>(outputs_.cols()), delay = timing_.lookahead + timing_.hop;
  const float crowded = std::clamp(4 * scene_.crowding().now() - 1, 0.0f, 1.0f);
  ByOutput speaking = ByOutput::Constant(ica_sources_, route_ == Route::kTrial ? 1 : crowded),
           powers = ByOutput::Zero(outputs), claims = powers;
  for (int n = 0; n < outputs && route_ == Route::kCrowd; ++n) {
    if (sources_[n] < ica_sources_) speaking[sources_[n]] *= known()[n];
  }
  const Eigen::ArrayXXf& sources =
      crowd_->filter(input_, speaking, denoise && route_ != Route::kTrial);
  if (route_ == Route::kTrial) compare_routes(sources);
  if (route_ != Route::kTurns)
    scene_.hear_sources(crowd_->powers(), crowd_->liveliness(),
                        1.0f * timing_.hop / timing_.sample_rate, delay);

  const float before = std::min(crowd_share_, 1.0f), step = 1.0f / timing_.fade_hops;
  crowd_share_ = route_ == Route::kCrowd ? std::min(1.0f, crowd_share_ + step)
                                         : std::max(0.0f, crowd_share_ - step);
  const auto share = before + (std::min(crowd_share_, 1.0f) - before) * ramp_;
  for (int n = 0; n < outputs; ++n) {
    outputs_.col(n) *= 1 - share;
    if (sources_[n] >= ica_sources_) continue;
    outputs_.col(n) += share * sources.col(sources_[n]);
    powers[n] = (crowd_->liveliness() * crowd_->powers())[sources_[n]];
    if (known()[n] || scene_.crowding().has_led(sources_[n])) claims[n] = powers[n];
  }
  if (route_ == Route::kCrowd) scene_.hear_outputs(claims, delay);
  return powers;
}

void Separator::compare_routes(const Eigen::ArrayXXf& sources) {
  const double kept_share = 1 - timing_.hop / (kMatchSeconds * timing_.sample_rate);
  for (int n = 0; n < outputs_.cols(); ++n) {
    for (int j = 0; j < ica_sources_; ++j) {
      matches_(n, j) =
          kept_share * matches_(n, j) + (outputs_.col(n) * sources.col(j)).sum() + kLeastPower;
    }
  }
}

}  // namespace mbica::detail
