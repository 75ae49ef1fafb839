#include "input/processed.hpp"

#include <array>

#include "base/quantile.hpp"
#include "input/coherence.hpp"

namespace mbica::detail {
namespace {

constexpr double kStepSeconds = 0.128;
constexpr int kLeastSteps = 24;
// Of the steps. A microphone that fails strays in the rest only.
constexpr double kNearerShare = 0.3;
constexpr float kLeastStrayDb = 0.5f, kOverUsualStray = 2.5f;
constexpr float kLeastLock = 0.25f;  // scattered microphones stay under 0.2

// (steps x usable channels): each one's rise in dB over two steps, where the sound changes most.
Eigen::ArrayXXf find_rises(const Eigen::MatrixXd& envelopes, const std::vector<int>& channels,
                           int step_slices) {
  const Eigen::Index steps = envelopes.rows() / step_slices;
  const Eigen::ArrayXXf levels =
      Eigen::ArrayXXf::NullaryExpr(steps, channels.size(), [&](Eigen::Index t, Eigen::Index u) {
        return static_cast<float>(
            20 * std::log10(envelopes.col(channels[u]).segment(t * step_slices, step_slices).sum() +
                            1e-35));
      });
  const Eigen::ArrayXXf rises = levels.bottomRows(steps - 2) - levels.topRows(steps - 2);
  const Eigen::ArrayXf sizes = rises.abs().rowwise().sum();
  const float usual = quantile({sizes.begin(), sizes.end()}, 0.5);
  std::vector<int> lively;
  for (int t = 0; t < sizes.size(); ++t) {
    if (sizes[t] >= usual) lively.push_back(t);
  }
  return rises(lively, Eigen::seqN(0, rises.cols()));
}

}  // namespace

std::vector<int> find_processed(const Recording& recording, const Eigen::MatrixXd& envelopes,
                                int sample_rate, Workers& workers) {
  const std::vector<int>& channels = recording.usable();
  const int count = static_cast<int>(channels.size()),
            step_slices = static_cast<int>(kStepSeconds * sample_rate / Gate::kSliceSamples);
  if (count < 3 || envelopes.rows() < kLeastSteps * step_slices) return {};
  const Eigen::ArrayXXf rises = find_rises(envelopes, channels, step_slices);
  // Each is held against the middle one of the others, by likeness.
  std::vector<float> strays_db;
  std::vector<std::array<int, 2>> peers;
  for (int u = 0; u < count; ++u) {
    std::vector<std::pair<float, int>> others;
    for (int v = 0; v < count; ++v) {
      const Eigen::ArrayXf apart_db = (rises.col(u) - rises.col(v)).abs();
      others.emplace_back(quantile({apart_db.begin(), apart_db.end()}, kNearerShare), channels[v]);
    }
    std::sort(others.begin(), others.end());
    strays_db.push_back(others[count / 2].first);
    peers.push_back({others[count / 2].second, others[count / 2 + 1].second});
  }
  const float most_db = std::max(kLeastStrayDb, kOverUsualStray * quantile(strays_db, 0.49));
  std::vector<int> processed;
  for (int u = 0; u < count; ++u) {
    const auto is_locked = [&](int peer) {
      return lock_in_pauses(recording.rows_of({peer, channels[u]}), recording.gate, sample_rate,
                            workers) > kLeastLock;
    };
    // To two, for a host's track is locked to a desk's mix.
    if (strays_db[u] > most_db && is_locked(peers[u][0]) && is_locked(peers[u][1]))
      processed.push_back(channels[u]);
  }
  return processed;
}

}  // namespace mbica::detail
