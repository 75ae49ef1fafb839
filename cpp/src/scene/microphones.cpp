#include "scene/microphones.hpp"

#include <algorithm>
#include <set>

#include "base/assignment.hpp"
#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

constexpr double kLeastShare = 1e-4;  // of a source's best; lower levels are errors of separation
// Between two microphones. The best of many is ahead by more through chance alone.
constexpr double kClearerDb = 1.8;
constexpr double kFarClearerDb = 10, kFarLouder = 4;

template <class Ratios>
auto decibels(const Ratios& ratios) {
  return (10 * (ratios + std::numeric_limits<double>::min()).log10()).eval();
}

}  // namespace

SourceLevels advantages_db(const SourceLevels& energies) {
  const SourceLevels shares =
      energies.rowwise() / (energies.colwise().sum() + std::numeric_limits<double>::min());
  SourceLevels levels_db = SourceLevels::Zero(shares.rows(), shares.cols());
  int heard = 0;
  for (int n = 0; n < shares.rows(); ++n) {
    const double best = shares.row(n).maxCoeff();
    if (best > 0) levels_db.row(n) = decibels((shares.row(n) / best).max(kLeastShare)), ++heard;
  }
  return levels_db.rowwise() - levels_db.colwise().sum() / std::max(1, heard);
}

std::vector<MicrophoneChoice> choose_microphones(const Eigen::ArrayXXd& energies,
                                                 const Eigen::ArrayXd& noise, bool sure_noise) {
  const SourceLevels advantages = advantages_db(energies);
  // A host's track is no neutral default.
  const std::vector<int> tracks = own_tracks(energies);
  const double least_db = std::count(tracks.begin(), tracks.end(), 0) > 0 ? 0 : kOwnDb;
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
  constexpr double kOverMedian = 4;
  SourceLevels energies = (powers.matrix() * weights.matrix()).transpose().cast<double>();
  for (int n = 0; n < energies.rows(); ++n) {
    int loudest;
    const double most = energies.row(n).maxCoeff(&loudest);
    for (int c = 0; c < energies.cols(); ++c) {
      std::vector<float> ratios;
      for (Eigen::Index t = 0; t < powers.cols(); ++t) {
        if (weights(t, n) > 0.5f && powers(c, t) > kDigitalSilence &&
            powers(loudest, t) > kDigitalSilence)
          ratios.push_back(powers(c, t) / powers(loudest, t));
      }
      if (!ratios.empty())
        energies(n, c) =
            std::min(energies(n, c), kOverMedian * quantile(std::move(ratios), 0.5) * most);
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
  std::vector<int> tracks;
  for (int n = 0; n < energies.rows(); ++n) {
    const bool own =
        one_leads(advantages.row(n), kHostDb) && std::count(best.begin(), best.end(), best[n]) == 1;
    tracks.push_back(own ? best[n] : -1);
  }
  return tracks;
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
