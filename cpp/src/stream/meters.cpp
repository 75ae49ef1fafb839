#include "stream/meters.hpp"

#include "base/buffer.hpp"

namespace mbica::detail {
namespace {

constexpr double kPeakSeconds = 0.128;  // beyond the latency
constexpr double kFastDbPerSecond = 150, kSlowDbPerSecond = 1;
// A dead microphone lies far below the others, at a time when they hear something.
constexpr float kDyingShare = 1e-3f, kLiveShare = 1e-2f, kSoundingShare = 0.03f;

float decay_per_hop(const StreamTiming& timing, double db_per_second) {
  return std::pow(10.0, -db_per_second / 20 * timing.hop / timing.sample_rate);
}

}  // namespace

Meters::Meters(const StreamTiming& timing, int channels)
    : fast_decay_(decay_per_hop(timing, kFastDbPerSecond)),
      slow_decay_(decay_per_hop(timing, kSlowDbPerSecond)),
      peaks_(ceil_div(timing.latency + static_cast<int>(kPeakSeconds * timing.sample_rate),
                      timing.hop)),
      ranges_(channels) {
  reset();
}

void Meters::reset() {
  peaks_.setZero();
  ranges_.setZero();
  usual_range_ = next_ = first_live_ = 0;
  live_ = ~0u;
}

void Meters::measure(const Eigen::Ref<const Eigen::ArrayXXf>& hop) {
  peaks_[next_] = hop.abs().maxCoeff();
  next_ = (next_ + 1) % peaks_.size();
  for (int m = 0; m < ranges_.size(); ++m)
    ranges_[m] = std::max(fast_decay_ * ranges_[m], hop.col(m).maxCoeff() - hop.col(m).minCoeff());
  const float loudest = ranges_.maxCoeff();
  usual_range_ = std::max(slow_decay_ * usual_range_, loudest);
  if (loudest <= kSoundingShare * usual_range_) return;
  for (int m = static_cast<int>(ranges_.size()) - 1; m >= 0; --m) {
    const bool live = ranges_[m] >= (live_ >> m & 1 ? kDyingShare : kLiveShare) * loudest;
    live_ = live ? live_ | 1u << m : live_ & ~(1u << m);
    if (live) first_live_ = m;
  }
}

}  // namespace mbica::detail
