#include "offline/survey.hpp"

#include "base/quantile.hpp"
#include "offline/casting.hpp"
#include "offline/requests.hpp"
#include "scene/listening.hpp"
#include "scene/memory.hpp"
#include "scene/microphones.hpp"

namespace mbica::detail {
namespace {

constexpr int kRoles = static_cast<int>(Role::kIsolated) + 1;
// Chance, or a copy that starts late, may make a channel share sound in a batch or two.
constexpr int kBatchesPerSharing = 10;
constexpr double kQuietMomentShare = 0.03;  // of the moments, which show the noise

bool is_heard(Role role) { return role == Role::kMicrophone || role == Role::kIsolated; }

// By channel, the power of its pauses, or zero. powers: (channels x moments)
Eigen::ArrayXd find_pause_powers(const Eigen::Ref<const Eigen::ArrayXXf>& powers) {
  Eigen::ArrayXd found = Eigen::ArrayXd::Zero(powers.rows());
  for (int c = 0; c < found.size(); ++c) {
    std::vector<float> heard;
    for (const float power : powers.row(c)) {
      if (power > kDigitalSilence) heard.push_back(power);
    }
    if (!heard.empty()) found[c] = quantile(std::move(heard), kQuietMomentShare);
  }
  return found;
}

// At unit power, the track of a host who has yet to speak would drown the others with its bleed.
// Returns the factors for the levels that keep its pauses within 10 dB of the quietest channel's.
Eigen::ArrayXd unboosted(const Eigen::ArrayXXf& powers) {
  Eigen::ArrayXd pauses = find_pause_powers(powers);
  // One with a gate has no pauses to go by.
  pauses *= ((powers <= kDigitalSilence).rowwise().count() <=
             (powers <= kDigitalSilence).rowwise().count().minCoeff() + 1)
                .cast<double>();
  return (pauses / (10 * (pauses > 0).select(pauses, 1).minCoeff())).max(1.0).sqrt();
}

}  // namespace

Survey::Survey(int sample_rate, std::vector<Role> roles, const Options& options)
    : sample_rate_(sample_rate),
      moment_samples_(moment_samples(sample_rate)),
      options_(options),
      automatic_(options.method == Method::kAuto),
      votes_(Eigen::ArrayXXi::Zero(roles.size(), kRoles)) {
  so_far_.levels.setZero(roles.size());
  so_far_.roles = std::move(roles);
}

void Survey::add(const Recording& batch, Workers& workers) {
  so_far_.samples += batch.samples();
  so_far_.sounding_samples += batch.gate.sounding_samples();
  so_far_.nearly_mono &= batch.choice.nearly_mono;
  for (int c = 0; c < batch.channels(); ++c) ++votes_(c, static_cast<int>(batch.choice.roles[c]));
  Eigen::ArrayXXf latest =
      automatic_ ? measure_moments(batch, workers) : Eigen::ArrayXXf(batch.channels(), 0);
  set_levels(batch, batch.levels * unboosted(latest));
  if (!automatic_) return;
  latest.colwise() *=
      (so_far_.levels > 0).select(batch.levels / so_far_.levels, 0).square().cast<float>();
  powers_.insert(powers_.end(), latest.data(), latest.data() + latest.size());
  if (const auto& known = options_.talkers; !listener_)
    listener_.emplace(sample_rate_, known ? known->listened : choose_channels(batch),
                      known ? recall(*known) : std::vector<Sighting>{});
  Eigen::ArrayXd listened = so_far_.levels;
  std::bitset<kMaxChannels> aside;
  for (const int c : set_aside(batch)) listened[c] = 0, aside[c] = true;
  so_far_.aside.insert(so_far_.aside.end(), latest.cols(), aside);
  listener_->add(batch, listened, powers(), workers);
}

// A jingle or a guest on a track of their own would hide who speaks in the room. With a count or
// numbers, or among too many channels, they may have to be talkers like the others.
std::vector<int> Survey::set_aside(const Recording& batch) const {
  std::vector<int> isolated = with_role(batch.choice.roles, Role::kIsolated);
  const std::size_t microphones = batch.usable().size();
  if (options_.n_sources || has_numbers(options_) || microphones < 2 ||
      microphones + isolated.size() > kMaxSources)
    return {};
  return isolated;
}

// (channels x moments), of its rows.
Eigen::ArrayXXf Survey::measure_moments(const Recording& batch, Workers& workers) const {
  Eigen::ArrayXXf powers =
      Eigen::ArrayXXf::Zero(batch.channels(), batch.samples() / moment_samples_);
  workers.run(in_batches(static_cast<int>(powers.cols()), 24, [&](std::int64_t moment, int) {
    for (int c = 0; c < batch.channels(); ++c) {
      const auto samples =
          Eigen::ArrayXf::Map(batch.rows[c] + moment * moment_samples_, moment_samples_);
      powers(c, moment) = (samples - samples.mean()).square().mean();
    }
  }));
  return powers;
}

// A channel that is first heard now is put on a par with the others, as they are now.
void Survey::set_levels(const Recording& batch, const Eigen::ArrayXd& now) {
  const auto is_new = [&](int c) {
    return so_far_.levels[c] == 0 && is_heard(batch.choice.roles[c]);
  };
  if (options_.talkers && (so_far_.levels == 0).all()) {
    // Sightings compare only if the channels have the same balance as they had then.
    const Eigen::ArrayXd before =
        Eigen::ArrayXf::Map(options_.talkers->levels.data(), batch.channels()).cast<double>();
    double scale = 0;
    for (int c = 0; c < batch.channels(); ++c) {
      if (is_new(c) && before[c] > 0) scale = std::max(scale, now[c] / before[c]);
    }
    so_far_.levels = scale * before;
  }
  double log_scale = 0;
  int known = 0;
  for (int c = 0; c < batch.channels(); ++c) {
    if (so_far_.levels[c] > 0 && is_heard(batch.choice.roles[c]))
      log_scale += std::log(so_far_.levels[c] / now[c]), ++known;
  }
  for (int c = 0; c < batch.channels(); ++c) {
    if (is_new(c)) so_far_.levels[c] = now[c] * std::exp(log_scale / std::max(1, known));
  }
}

// Where not all can be listened to, those that are heard go first.
std::vector<int> Survey::choose_channels(const Recording& first_batch) const {
  std::vector<int> chosen = with_role(so_far_.roles, Role::kMicrophone), heard;
  std::copy_if(chosen.begin(), chosen.end(), std::back_inserter(heard),
               [&](int c) { return is_heard(first_batch.choice.roles[c]); });
  return spatial_channels(chosen.size() > kMostSpatialChannels && heard.size() >= 2 ? heard
                                                                                    : chosen);
}

std::vector<Role> Survey::agree_on_roles() const {
  std::vector<Role> roles = so_far_.roles;
  for (std::size_t c = 0; c < roles.size(); ++c) {
    const auto votes = [&](Role role) { return votes_(c, static_cast<int>(role)); };
    for (const Role role : {Role::kDead, Role::kNoise, Role::kDuplicate, Role::kIsolated}) {
      if (votes(role) > 0) roles[c] = role;
    }
    if (votes(Role::kMicrophone) * kBatchesPerSharing >
        votes(Role::kIsolated) + votes(Role::kNoise))
      roles[c] = Role::kMicrophone;
    // While one host has the floor, a mix looks like their track.
    if (votes(Role::kMix) * kBatchesPerSharing > votes(Role::kMicrophone)) roles[c] = Role::kMix;
  }
  return roles;
}

Eigen::Map<const Eigen::ArrayXXf> Survey::powers() const {
  const auto channels = so_far_.levels.size();
  return {powers_.data(), channels, static_cast<Eigen::Index>(powers_.size() / channels)};
}

Findings Survey::conclude() const {
  Findings findings = so_far_;
  findings.roles = agree_on_roles();
  if (!automatic_) return findings;
  findings.outages =
      outages_in(powers(), findings.levels, with_role(findings.roles, Role::kMicrophone));
  findings.pause_powers = find_pause_powers(powers());
  findings.powers = powers();
  findings.voicing = Eigen::ArrayXf::NullaryExpr(powers().cols(), [&](Eigen::Index moment) {
    return listener_->sightings().voicing_at(moment);
  });
  return findings;
}

bool Survey::is_mono() {
  listener_->sightings().flush();
  return so_far_.nearly_mono && listener_->sightings().lack_delays();
}

void Survey::find_talkers(Findings& findings) {
  cast_talkers(listener_->sightings(), options_, sample_rate_, findings);
}

Talkers Survey::remember(const Eigen::ArrayXXf& powers) const {
  const Eigen::ArrayXf levels = (so_far_.levels / so_far_.levels.maxCoeff()).cast<float>();
  return {Talkers::kVersion,
          static_cast<int>(powers.cols()),
          {levels.begin(), levels.end()},
          listener_->channels(),
          memorise(listener_->sightings(), powers)};
}

}  // namespace mbica::detail
