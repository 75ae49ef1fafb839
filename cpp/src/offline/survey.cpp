#include "offline/survey.hpp"

#include <set>

#include "base/quantile.hpp"
#include "base/refusals.hpp"
#include "offline/requests.hpp"
#include "scene/known_turns.hpp"
#include "scene/listening.hpp"
#include "scene/memory.hpp"

namespace mbica::detail {
namespace {

constexpr int kRoles = static_cast<int>(Role::kIsolated) + 1;
// Chance, or a copy that starts late, may make a channel share sound in a batch or two.
constexpr int kBatchesPerSharing = 10;
constexpr double kQuietShare = 0.03;  // of the moments, which show the noise
constexpr float kLastResort = 1e-6f;  // a weight that counts only where there is nothing else

bool is_heard(Role role) { return role == Role::kMicrophone || role == Role::kIsolated; }

// By channel, the power of its pauses, or zero. powers: (channels x moments)
Eigen::ArrayXd find_pause_powers(const Eigen::Ref<const Eigen::ArrayXXf>& powers) {
  Eigen::ArrayXd found = Eigen::ArrayXd::Zero(powers.rows());
  for (int c = 0; c < found.size(); ++c) {
    std::vector<float> heard;
    for (const float power : powers.row(c)) {
      if (power > kDigitalSilence) heard.push_back(power);
    }
    if (!heard.empty()) found[c] = quantile(std::move(heard), kQuietShare);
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

// A host who says nothing while their track is silent has muted it. Their words on either side need
// no other microphone, so the blocks in which it closes and opens are not part of that.
void look_for_mute(Outage& outage, Scene& scene) {
  constexpr float kMostShare = 0.05f;  // of the moments, which the judge may give them in error
  const Outage mute{outage.channel, outage.start + (outage.start > 0),
                    outage.end - (outage.end * kBlockMoments <= scene.moments()), true};
  const std::int64_t first = mute.start * kBlockMoments;
  auto during =
      scene.presence.middleRows(first, std::min(mute.end * kBlockMoments, scene.moments()) - first);
  const int host = scene.host_of(outage.channel);
  if (host < 0 || (during.col(host) > 0.5f).count() > kMostShare * during.rows()) return;
  outage = mute;
  const Eigen::ArrayXf voices = during.rowwise().sum();
  during.col(host).setZero();
  during.colwise() *= voices / (during.rowwise().sum() + kDigitalSilence).eval();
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

void Survey::add(const Recording& batch, const Feeds& feeds, Workers& workers) {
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
  for (const int c : set_aside(batch, feeds)) listened[c] = 0, aside[c] = true;
  aside_.insert(aside_.end(), latest.cols(), aside);
  listener_->add(batch, listened, powers(), workers);
}

// A jingle or a guest on a track of their own would hide who speaks in the room. With a count or
// numbers, or among too many channels, they may have to be talkers like the others.
std::vector<int> Survey::set_aside(const Recording& batch, const Feeds& feeds) const {
  std::vector<int> isolated = with_role(batch.choice.roles, Role::kIsolated);
  const std::size_t microphones = batch.usable().size();
  if (options_.n_sources || has_numbers(options_) || microphones < 2 ||
      microphones + isolated.size() > kMaxSources)
    return {};
  // Without a feed's own track, what is left of its echo would pass for somebody in the room.
  isolated.erase(
      std::remove_if(isolated.begin(), isolated.end(), [&](int c) { return feeds.come_from(c); }),
      isolated.end());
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

// (talkers x channels), from the moments that are surely theirs.
Eigen::ArrayXXd Survey::solo_energies(const Findings& findings) const {
  Eigen::ArrayXXf weights = findings.scene.presence.square().square();
  for (const Outage& outage : findings.outages) {
    // These would count against the microphone that is out.
    const std::int64_t first = outage.start * kBlockMoments,
                       end = std::min<std::int64_t>(outage.end * kBlockMoments, weights.rows());
    weights.middleRows(first, end - first) *= kLastResort;
  }
  return without_overlaps(powers(), weights);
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

// An isolated channel comes back as it is, so what it heard best needs no talker. And the last
// microphone that works shows no direction.
std::vector<bool> Survey::needless_moments(const Findings& findings) const {
  const auto microphones = static_cast<int>(with_role(findings.roles, Role::kMicrophone).size());
  std::vector<bool> needless(powers().cols());
  for (std::int64_t t = 0; t < powers().cols(); ++t) {
    const auto out = std::count_if(
        findings.outages.begin(), findings.outages.end(),
        [&](const Outage& outage) { return outage.overlaps(t, t + 1, kBlockMoments); });
    int loudest;
    powers().col(t).maxCoeff(&loudest);
    needless[t] = (out > 0 && microphones - out < 2) ||
                  (findings.roles[loudest] == Role::kIsolated && !aside_[t][loudest]);
  }
  return needless;
}

TrackLevels Survey::track_levels(const Findings& findings) {
  const std::vector<int> microphones = with_role(findings.roles, Role::kMicrophone);
  return {findings.solo_energies(Eigen::seqN(0, findings.scene.talkers()), microphones),
          findings.powers(microphones, Eigen::seqN(0, findings.scene.moments())),
          findings.pause_powers(microphones)};
}

void Survey::cast_talkers(Findings& findings, const std::vector<bool>& needless, Count count) {
  Cast cast = detail::find_talkers(listener_->sightings(), needless, count, moment_samples_);
  findings.scene = std::move(cast.scene);
  findings.past_the_limit = cast.past_the_limit && options_.turns.empty();
  if (!options_.turns.empty()) {
    int talkers = count.wanted.value_or(1);
    for (const Turn& turn : options_.turns) talkers = std::max(talkers, turn.source + 1);
    take_turns(options_.turns, talkers, listener_->sightings(), sample_rate_, findings.scene);
    require(findings.scene.presence.size() == 0 || findings.scene.presence.maxCoeff() > 0,
            Cause::kOption, "none of the {turns} lies within the recording");
  }
  findings.solo_energies = solo_energies(findings);
}

void Survey::find_talkers(Findings& findings) {
  const auto isolated = static_cast<int>(with_role(findings.roles, Role::kIsolated).size());
  Count count{
      options_.talkers ? options_.talkers->count : 0, {}, std::max(1, kMaxSources - isolated)};
  if (options_.n_sources) count.wanted = std::max(1, *options_.n_sources - isolated);
  const std::vector<bool> needless = needless_moments(findings);
  cast_talkers(findings, needless, count);
  if (with_role(findings.roles, Role::kMicrophone).empty()) return;
  Scene& scene = findings.scene;
  if (!options_.n_sources && !has_numbers(options_)) {
    scene.presence =
        (scene.presence.matrix() * one_for_each_track(track_levels(findings).energies)).eval();
    findings.solo_energies = solo_energies(findings);
  }
  // A far track hears mostly the room, which the judge takes for a second voice.
  if (is_lone_host(track_levels(findings))) scene.crowding.setZero();
  if (options_.turns.empty()) add_quiet_hosts(findings, needless, count);
  const std::vector<int> microphones = with_role(findings.roles, Role::kMicrophone);
  for (const int m : own_tracks(track_levels(findings).energies))
    scene.tracks.push_back(m < 0 ? m : microphones[m]);
  for (Outage& outage : findings.outages) look_for_mute(outage, scene);
  hear_own_tracks(findings, needless);
}

void Survey::add_quiet_hosts(Findings& findings, const std::vector<bool>& needless, Count count) {
  const TrackLevels levels = track_levels(findings);
  std::vector<QuietHost> hosts = find_quiet_hosts(levels, findings.voicing);
  Scene& scene = findings.scene;
  // To make up a count, somebody else was cut in two.
  const std::vector<int> tracks = best_microphones(levels.energies);
  const int people = count.wanted
                         ? std::max<int>(count.known, std::set(tracks.begin(), tracks.end()).size())
                         : scene.talkers();
  hosts.resize(std::clamp<int>(count.wanted.value_or(count.most) - people, 0, hosts.size()));
  if (hosts.empty()) return;
  if (count.wanted) {
    *count.wanted -= static_cast<int>(hosts.size());
    cast_talkers(findings, needless, count);
  }
  scene.crowding.setZero();
  for (const QuietHost& host : hosts) {
    const int talker = scene.talkers();
    scene.presence.conservativeResize(Eigen::NoChange, talker + 1);
    scene.presence.col(talker) = host.presence;
    findings.solo_energies.conservativeResizeLike(
        Eigen::ArrayXXd::Zero(talker + 1, findings.roles.size()));
    findings.solo_energies(talker, with_role(findings.roles, Role::kMicrophone)) =
        host.energies.transpose();
  }
}

// Hosts' tracks tell more of who speaks than their moments do.
void Survey::hear_own_tracks(Findings& findings, const std::vector<bool>& needless) const {
  constexpr float kHeardInOwnTrack = 0.6f;
  Scene& scene = findings.scene;
  const Eigen::ArrayXXf swells = over_usual_bleed(track_levels(findings));
  for (std::int64_t t = 0; t < scene.moments(); ++t) {
    // Somebody whose own track has failed would pass for the host of the next.
    const auto hides_the_talker = [&](const Outage& outage) {
      const int host = scene.host_of(outage.channel);
      return outage.overlaps(t, t + 1, kBlockMoments) && !outage.muted && host >= 0 &&
             scene.presence(t, host) > 0.5f;
    };
    if (std::any_of(findings.outages.begin(), findings.outages.end(), hides_the_talker)) continue;
    // Only under a voice, or where nobody listened, or a knock on the desk would count.
    const float voice = needless[t] ? 1 : std::min(1.0f, scene.presence.row(t).sum());
    for (int talker = 0; talker < scene.talkers(); ++talker) {
      float& presence = scene.presence(t, talker);
      const int track = scene.track_of(talker);
      if (swells(t, talker) > kOverBleed) {
        presence =
            std::max(presence, kHeardInOwnTrack * (track >= 0 && aside_[t][track] ? 1 : voice));
      } else if (track >= 0 && swells(t, talker) < kOverUsualBleed &&
                 (swells.row(t) > kOverBleed).any()) {
        presence = 0;  // it was another host's bleed
      }
    }
  }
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
