#include "stream/noise_floor.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {
namespace {

constexpr double kFirstSeconds = 0.1;
// A rise and a fall together. At first the floor moves faster, by this much over the time so far.
constexpr double kDbPerSecond = 5, kFirstDb = 50, kHeadStartSeconds = 0.25;
constexpr double kSettledSeconds = 2, kSlowingInTalk = 0.9;

}  // namespace

void NoiseFloor::reset() {
  floor_.setConstant(kLeastPower);
  heard_s_ = 0;
}

void NoiseFloor::follow(const float* powers, float talk) {
  const int bins = static_cast<int>(floor_.size());
  // It falls faster than it rises, so it starts from above.
  if (heard_s_ < kFirstSeconds) floor_ = floor_.max(Eigen::ArrayXf::Map(powers, bins));
  heard_s_ += hop_s_;
  const double pace = heard_s_ < kSettledSeconds ? 1 : 1 - kSlowingInTalk * talk;
  const double step_db =
      pace * hop_s_ * std::max(kDbPerSecond, kFirstDb / (heard_s_ + kHeadStartSeconds));
  const float rise = std::pow(10.0, step_db * kFloorShare / 10),
              fall = std::pow(10.0, step_db * (kFloorShare - 1) / 10);
  float* floor = floor_.data();
  for (int bin = 0; bin < bins; ++bin)
    floor[bin] = std::max(kLeastPower, floor[bin] * (powers[bin] > floor[bin] ? rise : fall));
}

}  // namespace mbica::detail
