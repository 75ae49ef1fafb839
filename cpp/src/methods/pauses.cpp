#include "methods/pauses.hpp"

#include <algorithm>

namespace mbica::detail {
namespace {

constexpr float kPauseShare = 0.07f;      // of the frames
constexpr float kMostQuietPower = 2;      // against the geometric mean of the pauses
constexpr float kSteadyLogRatio = 0.35f;  // of a mean power to its geometric mean

LaneArray mean_log(const Lanes* powers, const Eigen::ArrayXf& chosen) {
  LaneArray sum = LaneArray::Zero();
  for (int t = 0; t < chosen.size(); ++t) {
    if (chosen[t] > 0) sum += array_of(powers[t]).log();
  }
  return sum / chosen.sum();
}

}  // namespace

Eigen::ArrayXf find_quiet_frames(const BandedFrames& frames, const Rows<Lanes>& powers) {
  const int count = frames.frames();
  Eigen::ArrayXf levels = Eigen::ArrayXf::Zero(count);
  for (int band = 0; band < frames.bands(); band += 1 + frames.bands() / 32) {
    for (int t = 0; t < count; ++t) levels[t] += array_of(powers[band][t]).sqrt().sqrt().sum();
  }
  Eigen::ArrayXf sorted = levels;
  const auto nth = sorted.begin() + std::max(static_cast<int>(kPauseShare * count),
                                             std::min(count / 8, 2 * frames.channels()));
  std::nth_element(sorted.begin(), nth, sorted.end());
  return (levels <= *nth).cast<float>();
}

// A frame that is quiet overall may still hold a talker in a few bins.
void weigh_pauses(const Lanes* powers, const Eigen::ArrayXf& pauses, Lanes* weights) {
  const LaneArray most = kMostQuietPower * mean_log(powers, pauses).exp();
  const float share = 1 / pauses.sum();
  std::fill_n(weights, pauses.size(), Lanes{});
  for (int t = 0; t < pauses.size(); ++t) {
    if (pauses[t] > 0) array_of(weights[t]) = share * (most / array_of(powers[t])).min(1.0f);
  }
}

float steady_share(const Rows<Lanes>& powers, int first, int end, const Eigen::ArrayXf& quiet) {
  float log_ratio = 0;
  for (int band = first; band < end; ++band) {
    const LaneArray sum =
        Eigen::MatrixXf::Map(powers[band]->lane, kLanes, quiet.size()).lazyProduct(quiet.matrix());
    log_ratio += ((sum / quiet.sum()).log() - mean_log(powers[band], quiet)).mean() / (end - first);
  }
  return std::clamp(std::exp(-8 * (log_ratio - kSteadyLogRatio)), 1e-2f, 1.0f);
}

}  // namespace mbica::detail
