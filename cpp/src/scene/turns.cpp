#include "scene/turns.hpp"

#include <algorithm>

#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

// A step is speech if it reaches this share of the talker's usual energy, and this share of the
// others' in the same step, of which a little always leaks.
constexpr float kLeastOfUsual = 0.01f;
constexpr float kLeastOfOthers = 0.05f;
constexpr double kLongestPauseSeconds = 0.8;  // a breath
constexpr double kShortestTurnSeconds = 0.15;
constexpr double kMarginSeconds = 0.05;

// The energy that half of the total lies below. Unlike the mean, it ignores how long the pauses
// are.
float usual_energy(const std::vector<float>& energies) {
  std::vector<std::pair<float, float>> weighted;
  for (const float energy : energies) weighted.emplace_back(energy, energy);
  return weighted_median(weighted.begin(), weighted.end());
}

}  // namespace

std::vector<Turn> find_turns(const std::vector<std::vector<float>>& energies, double step_s,
                             double duration_s) {
  std::vector<Turn> turns;
  for (int source = 0; source < static_cast<int>(energies.size()); ++source) {
    const std::vector<float>& own = energies[source];
    const float least = kLeastOfUsual * usual_energy(own);
    std::vector<Turn> found;
    for (std::size_t step = 0; step < own.size(); ++step) {
      float others = -own[step];
      for (const auto& row : energies) others += row[step];
      if (own[step] <= std::max(least, kLeastOfOthers * others)) continue;
      if (found.empty() || step * step_s > found.back().end_s + kLongestPauseSeconds)
        found.push_back({source, step * step_s, 0});
      found.back().end_s = (step + 1) * step_s;
    }
    for (const Turn& turn : found) {
      if (turn.end_s - turn.start_s < std::min<double>(kShortestTurnSeconds, duration_s / 2))
        continue;
      turns.push_back({source, std::max(0.0, turn.start_s - kMarginSeconds),
                       std::min(duration_s, turn.end_s + kMarginSeconds)});
    }
  }
  std::stable_sort(turns.begin(), turns.end(),
                   [](const Turn& a, const Turn& b) { return a.start_s < b.start_s; });
  return turns;
}

}  // namespace mbica::detail
