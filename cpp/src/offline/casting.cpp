#include "offline/casting.hpp"

#include <set>

#include "base/refusals.hpp"
#include "scene/follower.hpp"
#include "scene/hosts.hpp"
#include "scene/known_turns.hpp"

namespace mbica::detail {
namespace {

class Casting {
 public:
  Casting(Sightings& sightings, const Options& options, int sample_rate, Findings& findings)
      : sightings_(sightings),
        turns_(options.turns),
        sample_rate_(sample_rate),
        findings_(findings),
        scene_(findings.scene),
        microphones_(with_role(findings.roles, Role::kMicrophone)),
        levels_{{},
                findings.powers(microphones_, Eigen::seqN(0, findings.powers.cols())),
                findings.pause_powers(microphones_)} {
    for (std::int64_t t = 0; t < findings.powers.cols(); ++t) needless_.push_back(is_needless(t));
  }

  void run(Count count) {
    ask_the_judge(count);
    if (microphones_.empty()) return;
    if (!count.wanted && count.known == 0 && turns_.empty()) {
      const Eigen::MatrixXf people = one_for_each_track(levels_.energies);
      if (people.cols() < people.rows()) {
        scene_.presence = (scene_.presence.matrix() * people).eval();
        measure_solos();
      }
    }
    // A far track hears mostly the room, which the judge takes for a second voice.
    if (is_lone_host(levels_)) scene_.crowding.setZero();
    if (turns_.empty()) add_quiet_hosts(count);
    for (const int m : own_tracks(levels_.energies))
      scene_.tracks.push_back(m < 0 ? m : microphones_[m]);
    for (Outage& outage : findings_.outages) look_for_mute(outage);
    hear_own_tracks();
    find_lulls();
  }

 private:
  // An isolated channel comes back as it is, so what it heard best needs no talker. And the last
  // microphone that works shows no direction.
  bool is_needless(std::int64_t moment) const {
    const std::size_t out = std::count_if(
        findings_.outages.begin(), findings_.outages.end(),
        [&](const Outage& outage) { return outage.overlaps(moment, moment + 1, kBlockMoments); });
    int loudest;
    findings_.powers.col(moment).maxCoeff(&loudest);
    return (out > 0 && microphones_.size() < out + 2) ||
           (findings_.roles[loudest] == Role::kIsolated && !findings_.aside[moment][loudest]);
  }

  auto moments_of(const Outage& outage) const {
    const std::int64_t first = outage.start * kBlockMoments;
    return Eigen::seqN(first, std::min(outage.end * kBlockMoments, scene_.moments()) - first);
  }

  void ask_the_judge(Count count) {
    Cast cast = find_talkers(sightings_, needless_, count, moment_samples(sample_rate_));
    scene_ = std::move(cast.scene);
    findings_.past_the_limit = cast.past_the_limit && turns_.empty();
    if (!turns_.empty()) {
      int talkers = count.wanted.value_or(1);
      for (const Turn& turn : turns_) talkers = std::max(talkers, turn.source + 1);
      take_turns(turns_, talkers, sightings_, sample_rate_, scene_);
      require(scene_.presence.size() == 0 || scene_.presence.maxCoeff() > 0, Cause::kOption,
              "none of the {turns} lies within the recording");
    }
    measure_solos();
  }

  // From the moments that are surely each one's.
  void measure_solos() {
    constexpr float kLastResort = 1e-6f;  // a weight that counts only where there is nothing else
    Eigen::ArrayXXf weights = scene_.presence.square().square();
    // These would count against the microphone that is out.
    for (const Outage& outage : findings_.outages)
      weights(moments_of(outage), Eigen::seqN(0, weights.cols())) *= kLastResort;
    set_solo_energies(without_overlaps(findings_.powers, weights));
  }

  void set_solo_energies(const Eigen::ArrayXXd& energies) {
    findings_.solo_energies = energies;
    levels_.energies = energies(Eigen::seqN(0, energies.rows()), microphones_);
  }

  void add_quiet_hosts(Count count) {
    // Nothing shows the bleed of a host whose track is out.
    TrackLevels levels = levels_;
    for (const Outage& outage : findings_.outages)
      levels.powers(Eigen::seqN(0, levels.powers.rows()), moments_of(outage)).setZero();
    std::vector<QuietHost> hosts = find_quiet_hosts(levels, findings_.voicing);
    // To make up a count, somebody else was cut in two.
    const std::vector<int> tracks = best_microphones(levels_.energies);
    const int people =
        count.wanted ? std::max<int>(count.known, std::set(tracks.begin(), tracks.end()).size())
                     : scene_.talkers();
    hosts.resize(std::clamp<int>(count.wanted.value_or(count.most) - people, 0, hosts.size()));
    if (hosts.empty()) return;
    if (count.wanted) {
      *count.wanted -= static_cast<int>(hosts.size());
      ask_the_judge(count);
    }
    scene_.crowding.setZero();
    Eigen::ArrayXXd energies = findings_.solo_energies;
    for (const QuietHost& host : hosts) {
      const int talker = scene_.talkers();
      scene_.presence.conservativeResize(Eigen::NoChange, talker + 1);
      scene_.presence.col(talker) = host.presence;
      energies.conservativeResizeLike(Eigen::ArrayXXd::Zero(talker + 1, energies.cols()));
      energies(talker, microphones_) = host.energies.transpose();
    }
    set_solo_energies(energies);
  }

  // A host who says nothing while their track is silent has muted it. Their words on either side
  // need no other microphone, so the blocks in which it closes and opens are not part of that.
  void look_for_mute(Outage& outage) {
    constexpr float kMostShare = 0.05f;  // of the moments, which the judge may give them in error
    const Outage mute{outage.channel, outage.start + (outage.start > 0),
                      outage.end - (outage.end * kBlockMoments <= scene_.moments()), true};
    auto during = scene_.presence(moments_of(mute), Eigen::seqN(0, scene_.talkers()));
    const int host = scene_.host_of(outage.channel);
    if (host < 0 || (during.col(host) > 0.5f).count() > kMostShare * during.rows()) return;
    outage = mute;
    const Eigen::ArrayXf voices = during.rowwise().sum();
    during.col(host).setZero();
    during.colwise() *= voices / (during.rowwise().sum() + kDigitalSilence).eval();
  }

  // They would pass for the host of the next track.
  bool has_a_host_without_microphone(std::int64_t moment) const {
    return std::any_of(findings_.outages.begin(), findings_.outages.end(),
                       [&](const Outage& outage) {
                         const int host = scene_.host_of(outage.channel);
                         return outage.overlaps(moment, moment + 1, kBlockMoments) && host >= 0 &&
                                scene_.presence(moment, host) > 0.5f;
                       });
  }

  // Hosts' tracks tell more of who speaks than their moments do.
  void hear_own_tracks() {
    constexpr float kHeardInOwnTrack = 0.6f;
    const Eigen::ArrayXXf swells = over_usual_bleed(levels_);
    for (std::int64_t t = 0; t < scene_.moments(); ++t) {
      if ((swells.row(t) <= kOverBleed).all() || has_a_host_without_microphone(t)) continue;
      // Only under a voice, or where nobody listened, or a knock on the desk would count.
      const float voice = needless_[t] ? 1 : std::min(1.0f, scene_.presence.row(t).sum());
      for (int talker = 0; talker < scene_.talkers(); ++talker) {
        const int track = scene_.track_of(talker);
        if (track < 0) continue;
        float& presence = scene_.presence(t, talker);
        if (swells(t, talker) < kOverUsualBleed) presence = 0;  // it was another host's bleed
        if (swells(t, talker) > kOverBleed)
          presence = std::max(presence, kHeardInOwnTrack * (findings_.aside[t][track] ? 1 : voice));
      }
    }
  }

  void find_lulls() {
    constexpr float kRoomToneSwell = 2;
    const auto room_tone = kRoomToneSwell * static_cast<float>(levels_.pauses.sum());
    scene_.find_lulls(levels_.powers.colwise().sum().transpose() < room_tone);
  }

  Sightings& sightings_;
  const std::vector<Turn>& turns_;
  int sample_rate_;
  Findings& findings_;
  Scene& scene_;
  std::vector<int> microphones_;
  TrackLevels levels_;
  std::vector<bool> needless_;  // by moment
};

}  // namespace

void cast_talkers(Sightings& sightings, const Options& options, int sample_rate,
                  Findings& findings) {
  const auto isolated = static_cast<int>(with_role(findings.roles, Role::kIsolated).size());
  Count count{
      options.talkers ? options.talkers->count : 0, {}, std::max(1, kMaxSources - isolated)};
  if (options.n_sources) count.wanted = std::max(1, *options.n_sources - isolated);
  Casting(sightings, options, sample_rate, findings).run(count);
}

}  // namespace mbica::detail
