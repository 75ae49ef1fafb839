#include "scene/hosts.hpp"

#include <set>

namespace mbica::detail {
namespace {

// Against each microphone's noise, which stands in for its gain.
SourceLevels clarities_db(const TrackLevels& levels) {
  return decibels(levels.energies.rowwise() / (levels.pauses.transpose() + kDigitalSilence));
}

// By moment: the power that these talkers usually leave in a track, as their own `tracks` show.
Eigen::ArrayXf bleed_into(int track, const TrackLevels& levels, const std::vector<int>& tracks) {
  const Eigen::Index later = std::max<Eigen::Index>(0, levels.powers.cols() - 1);
  Eigen::ArrayXf bleed = Eigen::ArrayXf::Zero(levels.powers.cols()), lingering;
  for (int n = 0; n < levels.energies.rows(); ++n) {
    const double own = levels.energies(n, tracks[n]);
    if (tracks[n] == track || own == 0) continue;
    lingering = levels.powers.row(tracks[n]);
    lingering.tail(later) = lingering.tail(later).max(lingering.head(later).eval());
    bleed += static_cast<float>(levels.energies(n, track) / own) * lingering;
  }
  return bleed;
}

}  // namespace

Eigen::MatrixXf one_for_each_track(const SourceLevels& energies) {
  constexpr double kIsolatedDb = 12;  // more than a pair of cardioids or scattered microphones give
  const SourceLevels advantages = advantages_db(energies);
  const std::vector<int> tracks = best_microphones(advantages);
  std::set<int> hosts;
  for (int n = 0; n < energies.rows(); ++n) {
    if (one_leads(advantages.row(n), kIsolatedDb)) hosts.insert(tracks[n]);
  }
  Eigen::MatrixXf people = Eigen::MatrixXf::Zero(energies.rows(), energies.rows());
  std::vector<int> of_track(energies.cols(), -1);
  int count = 0;
  for (int n = 0; n < energies.rows(); ++n) {
    int& person = of_track[tracks[n]];
    if (person < 0 || hosts.size() < 2 || hosts.count(tracks[n]) == 0) person = count++;
    people(n, person) = 1;
  }
  return people.leftCols(count);
}

Eigen::ArrayXXf over_usual_bleed(const TrackLevels& levels) {
  const std::vector<int> best = best_microphones(advantages_db(levels.energies)),
                         tracks = own_tracks(levels.energies);
  Eigen::ArrayXXf swells = Eigen::ArrayXXf::Zero(levels.powers.cols(), tracks.size());
  for (int n = 0; n < swells.cols(); ++n) {
    if (tracks[n] < 0) continue;
    swells.col(n) = (levels.powers.row(tracks[n]).transpose() -
                     kOverNoise * static_cast<float>(levels.pauses[tracks[n]])) /
                    (bleed_into(tracks[n], levels, best) + kDigitalSilence);
  }
  return swells;
}

bool is_lone_host(const TrackLevels& levels) {
  return levels.energies.rows() == 1 && levels.energies.cols() > 1 &&
         one_leads(clarities_db(levels), kHostDb);
}

std::vector<QuietHost> find_quiet_hosts(const TrackLevels& levels, const Eigen::ArrayXf& voicing) {
  constexpr float kLeastVoicedMoments = 2, kKnockCost = 0.5f;
  const SourceLevels clarities = clarities_db(levels);
  // A lone host has no advantages, even if they were taken for two.
  SourceLevels levels_db = advantages_db(levels.energies);
  for (int n = 0; n < levels_db.rows(); ++n) {
    if (levels_db.rows() == 1 ||
        (!one_leads(levels_db.row(n), kOwnDb) && one_leads(clarities.row(n), kHostDb)))
      levels_db.row(n) = clarities.row(n);
  }
  const std::vector<int> tracks = best_microphones(levels_db);
  const Eigen::ArrayXd own_db = Eigen::ArrayXd::NullaryExpr(
      clarities.rows(), [&](Eigen::Index n) { return clarities(n, tracks[n]); });
  std::vector<QuietHost> found;
  for (int track = 0; track < clarities.cols(); ++track) {
    const Eigen::ArrayXd leaks_db = clarities.col(track) - own_db;
    if (leaks_db.maxCoeff() > -kOwnDb) continue;
    const Eigen::ArrayXf powers = levels.powers.row(track),
                         over =
                             (powers > kOverUsualBleed * bleed_into(track, levels, tracks) +
                                           kClearPower * static_cast<float>(levels.pauses[track]))
                                 .cast<float>(),
                         voice = over * (voicing > 0.5f).cast<float>();
    if (voice.sum() - kKnockCost * (over - voice).sum() < kLeastVoicedMoments) continue;
    // Sound takes much the same way back.
    Eigen::ArrayXd shares = std::pow(10, leaks_db.minCoeff() / 10) * levels.pauses /
                            (levels.pauses[track] + kDigitalSilence);
    shares[track] = 1;
    found.push_back({voice, shares * (voice * powers).sum()});
  }
  return found;
}

}  // namespace mbica::detail
