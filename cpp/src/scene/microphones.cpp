#include "scene/microphones.hpp"

#include <algorithm>
#include <set>

#include "base/assignment.hpp"
#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

constexpr double kLeastOfBest = 1e-4;  // of a source's best; lower levels are errors of separation
// Between two microphones. The best of many is ahead by more through chance alone.
constexpr double kClearerDb = 1.8;
constexpr double kFarClearerDb = 10, kFarLouder = 4;

// By moment: the share of its power that no other talker's levels can account for.
Eigen::ArrayXf unexplained(const Eigen::Ref<const Eigen::ArrayXXf>& powers,
                           const SourceLevels& energies, int talker) {
  Eigen::ArrayXf explained = Eigen::ArrayXf::Zero(powers.cols());
  for (int other = 0; other < energies.rows(); ++other) {
    if (other == talker || energies.row(other).isZero(0)) continue;
    const Eigen::ArrayXf shares =
        (energies.row(other) / energies.row(other).sum()).cast<float>().max(kDigitalSilence);
    explained = explained.max((powers.colwise() / shares).colwise().minCoeff().transpose());
  }
  return 1 - explained / (powers.colwise().sum().transpose() + kDigitalSilence);
}

}  // namespace

SourceLevels advantages_db(const SourceLevels& energies) {
  const SourceLevels shares =
      energies.rowwise() / (energies.colwise().sum() + std::numeric_limits<double>::min());
  SourceLevels levels_db = SourceLevels::Zero(shares.rows(), shares.cols());
  int heard = 0;
  for (int n = 0; n < shares.rows(); ++n) {
    const double best = shares.row(n).maxCoeff();
    if (best > 0) levels_db.row(n) = decibels((shares.row(n) / best).max(kLeastOfBest)), ++heard;
  }
  return levels_db.rowwise() - levels_db.colwise().sum() / std::max(1, heard);
}

std::vector<MicrophoneChoice> choose_microphones(const Eigen::ArrayXXd& energies,
                                                 const Eigen::ArrayXd& noise, bool sure_noise) {
  const SourceLevels advantages = advantages_db(energies);
  // Among hosts, no microphone is a neutral default.
  const double least_db = any_track(own_tracks(energies)) ? 0 : kOwnDb;
  std::vector<MicrophoneChoice> choices;
  for (int n = 0; n < energies.rows(); ++n) {
    const Eigen::ArrayXd over_first = advantages.row(n) - advantages(n, 0);
    int best, clearest;
    if (over_first.maxCoeff(&best) < least_db) best = 0;
    if ((noise > 0).all()) {
      const Eigen::ArrayXd clarity_db = decibels(energies.row(n).transpose() / noise),
                           ahead_db = over_first - over_first[best],
                           lead_db = clarity_db - clarity_db[best];
      // Without the gains, a host's microphone is level with an empty seat's, which has their
      // bleed.
      const auto own =
          ahead_db > -kOwnDb && energies.row(n).transpose() > kFarLouder * energies(n, best);
      if (own.select(lead_db, 0).maxCoeff(&clearest) > kFarClearerDb ||
          (best == 0 && sure_noise &&
           (ahead_db >= 0).select(lead_db, 0).maxCoeff(&clearest) >=
               kClearerDb * std::sqrt(noise.size() - 1.0)))
        best = clearest;
    }
    choices.push_back({best, energies(n, best) > 0 &&
                                 advantages(n, best) > advantages.row(n).minCoeff() + kOwnDb});
  }
  return choices;
}

SourceLevels without_overlaps(const Eigen::Ref<const Eigen::ArrayXXf>& powers,
                              const Eigen::ArrayXXf& weights) {
  constexpr double kOverMedian = 2;
  constexpr float kExplainedWeight = 0.1f;  // all moments have it, where levels tell nobody apart
  const SourceLevels all = (powers.matrix() * weights.matrix()).transpose().cast<double>();
  const Eigen::ArrayXf totals = powers.colwise().sum() + kDigitalSilence;
  SourceLevels energies = all;
  for (int n = 0; n < energies.rows(); ++n) {
    const Eigen::ArrayXf telling =
        kExplainedWeight + unexplained(powers, all, n).square().square().square();
    // In most moments, because one word of somebody else may hold more energy than all of theirs.
    int loudest;
    (powers.matrix() * (telling * weights.col(n) / totals).matrix()).maxCoeff(&loudest);
    const double most = energies(n, loudest);
    for (int c = 0; c < energies.cols(); ++c) {
      std::vector<std::pair<float, float>> ratios;
      for (Eigen::Index t = 0; t < powers.cols(); ++t) {
        if (weights(t, n) > 0.5f && powers(c, t) > kDigitalSilence &&
            powers(loudest, t) > kDigitalSilence)
          ratios.emplace_back(powers(c, t) / powers(loudest, t), telling[t]);
      }
      if (!ratios.empty())
        energies(n, c) = std::min(
            energies(n, c), kOverMedian * weighted_median(ratios.begin(), ratios.end()) * most);
    }
  }
  return energies;
}

std::vector<int> best_microphones(const SourceLevels& levels) {
  std::vector<int> best(levels.rows());
  for (int n = 0; n < levels.rows(); ++n) levels.row(n).maxCoeff(&best[n]);
  return best;
}

std::vector<int> own_tracks(const SourceLevels& energies) {
  const SourceLevels advantages = advantages_db(energies);
  const std::vector<int> best = best_microphones(advantages);
  int hosts = 0;
  for (const auto own : advantages.rowwise()) hosts += one_leads(own, kHostDb);
  // One who only speaks under the others seems to leak far more than they do.
  const double lead_db = hosts >= 2 ? kOwnDb : kHostDb;
  std::vector<int> tracks;
  for (int n = 0; n < energies.rows(); ++n) {
    const bool own =
        one_leads(advantages.row(n), lead_db) && std::count(best.begin(), best.end(), best[n]) == 1;
    tracks.push_back(own ? best[n] : -1);
  }
  return tracks;
}

bool any_track(const std::vector<int>& tracks) {
  return std::any_of(tracks.begin(), tracks.end(), [](int track) { return track >= 0; });
}

std::vector<int> order_sources(const std::vector<double>& energies,
                               const std::vector<MicrophoneChoice>& choices) {
  std::set<int> owned;
  for (const auto& [microphone, own] : choices) {
    if (own) owned.insert(microphone);
  }
  std::vector<int> order = count_up(choices.size());
  const bool hosts = owned.size() >= 2 && 2 * owned.size() > choices.size();
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return energies[a] > energies[b]; });
  // The loudest at each microphone is its host.
  std::vector<int> places(choices.size(), kMaxChannels);
  for (const int n : order) {
    if (hosts && choices[n].own && owned.erase(choices[n].microphone) > 0)
      places[n] = choices[n].microphone;
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return places[a] < places[b]; });
  return order;
}

}  // namespace mbica::detail
