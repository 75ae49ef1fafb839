#include "input/channels.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

// Powers, relative to the loudest microphone's.
constexpr double kSilent = 1e-7;
constexpr double kWeak = 1e-2;
// Shares of a channel's power that the earlier channels leave unexplained.
constexpr double kLeastNovelty = 1e-6;  // a dithered 16-bit copy leaves less
constexpr double kMonoNovelty = 1e-2;   // and a lossy codec's copy less than this

constexpr double kClearCorrelation = 0.5, kClearEnvelopeCorrelation = 0.7;
constexpr double kSilentRange = 2e-4;  // of a channel's widest: dither, or nothing
constexpr double kLivelyRange = 4;     // from a channel's quiet slices to its loud ones: 12 dB

Eigen::MatrixXd correlations_of(const Eigen::MatrixXd& covariance) {
  const Eigen::VectorXd scale = (covariance.diagonal().array() > 0)
                                    .select(covariance.diagonal().cwiseSqrt().cwiseInverse(), 0);
  return scale.asDiagonal() * covariance * scale.asDiagonal();
}

bool is_lively(const Eigen::VectorXd& envelope) {
  const std::vector<double> levels(envelope.begin(), envelope.end());
  const double quiet = quantile(levels, 0.1), loud = quantile(levels, 0.98);
  return loud > kLivelyRange * quiet || loud == 0;
}

// Marks the dead, the noise and the isolated.
void judge_by_sharing(const ChannelEvidence& evidence, std::vector<Role>& roles) {
  const Eigen::VectorXd powers = evidence.covariance.diagonal();
  std::vector<Role> judged = roles;
  double most = 0, most_of_all = 0;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    if (roles[c] != Role::kMicrophone) continue;
    if (powers[c] == 0) roles[c] = judged[c] = Role::kDead;
    if (powers[c] > 0 && !evidence.shares[c])
      judged[c] = evidence.changes[c] || is_lively(evidence.envelopes.col(c)) ? Role::kIsolated
                                                                              : Role::kNoise;
    if (judged[c] != Role::kNoise) most = std::max(most, powers[c]);
    most_of_all = std::max(most_of_all, powers[c]);
  }
  // Where all is steady noise, there is nothing better to keep.
  if (most == 0) judged = roles, most = most_of_all;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    if (roles[c] != Role::kMicrophone) continue;
    const bool dead = powers[c] <= (judged[c] == Role::kNoise ? kWeak : kSilent) * most;
    roles[c] = dead ? Role::kDead : judged[c];
  }
}

// A mix is the sum of two or more channels that have little in common, as hosts' tracks do. The
// microphones of an array have much.
void find_mixes(const Eigen::MatrixXd& covariance, std::vector<Role>& roles) {
  constexpr double kMostUnexplained = 0.02, kLeastPartShare = 1e-4;
  std::vector<int> channels = with_role(roles, Role::kMicrophone), tracks;
  const Eigen::MatrixXd correlations = correlations_of(covariance);
  const Eigen::VectorXd in_common = correlations.cwiseAbs().rowwise().sum();
  std::stable_sort(channels.begin(), channels.end(),
                   [&](int a, int b) { return in_common[a] < in_common[b]; });
  for (const int c : channels) {
    if ((correlations(tracks, c).array().abs() < kClearCorrelation).all()) tracks.push_back(c);
  }
  if (tracks.size() < 2) return;
  const Eigen::LLT<Eigen::MatrixXd> solver(correlations(tracks, tracks));
  for (const int c : channels) {
    const Eigen::VectorXd own = correlations(tracks, c), weights = solver.solve(own);
    const double unexplained = 1 - weights.dot(own),
                 least = std::sqrt(std::max(kLeastPartShare, 3 * unexplained));
    if (solver.info() == Eigen::Success && unexplained < kMostUnexplained &&
        (weights.array() > least).count() >= 2 && (weights.array() > -least).all())
      roles[c] = Role::kMix;
  }
}

}  // namespace

Eigen::MatrixXd envelope_correlations(const ChannelEvidence& evidence) {
  const Eigen::MatrixXd centred =
      evidence.envelopes.rowwise() -
      evidence.envelopes.colwise().sum() / std::max<double>(1, evidence.envelopes.rows());
  return correlations_of(centred.transpose() * centred);
}

bool are_one_feed(const ChannelEvidence& evidence, int a, int b) {
  const auto silent = [&](int c) {
    return evidence.envelopes.col(c).array() <= kSilentRange * evidence.envelopes.col(c).maxCoeff();
  };
  const auto both = (silent(a) && silent(b)).count(), either = (silent(a) || silent(b)).count();
  return 5 * both > evidence.envelopes.rows() && 10 * both > 9 * either;
}

std::vector<int> with_role(const std::vector<Role>& roles, Role role) {
  std::vector<int> found;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    if (roles[c] == role) found.push_back(static_cast<int>(c));
  }
  return found;
}

std::vector<int> doubtful_channels(const ChannelEvidence& evidence,
                                   const std::vector<Role>& roles) {
  const Eigen::MatrixXd envelopes = envelope_correlations(evidence),
                        samples = correlations_of(evidence.covariance).cwiseAbs();
  std::vector<int> doubtful;
  for (int c = 0; c < samples.rows(); ++c) {
    bool clear = roles[c] != Role::kMicrophone || samples(c, c) == 0;
    for (int other = 0; other < samples.rows(); ++other) {
      if (other == c || roles[other] != Role::kMicrophone) continue;
      clear = clear || ((samples(c, other) > kClearCorrelation ||
                         envelopes(c, other) > kClearEnvelopeCorrelation) &&
                        !are_one_feed(evidence, c, other));
    }
    if (!clear) doubtful.push_back(c);
  }
  return doubtful;
}

ChannelChoice choose_channels(const ChannelEvidence& evidence, std::vector<Role> roles) {
  const Eigen::MatrixXd& covariance = evidence.covariance;
  const auto channels = covariance.rows();
  judge_by_sharing(evidence, roles);
  find_mixes(covariance, roles);
  ChannelChoice choice{std::move(roles), {}, Eigen::MatrixXd::Zero(channels, channels), true};
  // Gram-Schmidt: row c combines the channels into what is new in channel c.
  Eigen::MatrixXd novelty = Eigen::MatrixXd::Identity(channels, channels);
  std::vector<int> in_order = with_role(choice.roles, Role::kMicrophone);
  for (const int c : with_role(choice.roles, Role::kMix)) in_order.push_back(c);
  for (const int c : in_order) {
    for (const int earlier : choice.usable) {
      const Eigen::VectorXd weighted = covariance * novelty.row(earlier).transpose();
      novelty.row(c) -=
          novelty.row(c).dot(weighted) / novelty.row(earlier).dot(weighted) * novelty.row(earlier);
    }
    const double new_share =
        novelty.row(c).dot(covariance * novelty.row(c).transpose()) / covariance(c, c);
    choice.nearly_mono &= choice.usable.empty() || new_share < kMonoNovelty;
    choice.prediction(c, c) = 1;
    if (choice.roles[c] == Role::kMicrophone && new_share < kLeastNovelty)
      choice.roles[c] = Role::kDuplicate;
    if (choice.roles[c] != Role::kMicrophone) {
      choice.prediction.row(c) -= novelty.row(c);
    } else {
      choice.usable.push_back(c);
    }
  }
  choice.nearly_mono &= with_role(choice.roles, Role::kIsolated).empty();
  return choice;
}

void make_microphone(int channel, ChannelChoice& choice) {
  if (choice.roles[channel] != Role::kIsolated) return;
  choice.roles[channel] = Role::kMicrophone;
  choice.prediction(channel, channel) = 1;
  choice.usable = with_role(choice.roles, Role::kMicrophone);
}

std::vector<Note> notes_on(const std::vector<Role>& roles) {
  std::vector<Note> notes;
  for (int c = 0; c < static_cast<int>(roles.size()); ++c) {
    const auto say = [&](Role role, Note::Kind kind, const char* words) {
      if (roles[c] == role) notes.push_back({kind, "channel " + std::to_string(c + 1) + words, c});
    };
    say(Role::kDead, Note::Kind::kDeadChannel, " is dead, and is left out");
    say(Role::kDuplicate, Note::Kind::kDuplicateChannel,
        " duplicates what comes before it, and is left out");
    say(Role::kMix, Note::Kind::kMixChannel, " is a mix of other channels, and is left out");
    say(Role::kNoise, Note::Kind::kNoiseChannel, " holds only noise of its own, and is left out");
    say(Role::kIsolated, Note::Kind::kIsolatedChannel,
        " shares no sound with the others, and comes back as it is");
  }
  return notes;
}

}  // namespace mbica::detail
