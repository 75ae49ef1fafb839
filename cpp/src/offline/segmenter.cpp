#include "offline/segmenter.hpp"

#include <sstream>

#include "base/assignment.hpp"
#include "base/refusals.hpp"
#include "offline/requests.hpp"
#include "scene/moves.hpp"

namespace mbica::detail {
namespace {

constexpr double kLongestSeconds = 72;
constexpr double kMostValues = 1.1e8;   // a segment takes about this many floats: 440 MB
constexpr int kValuesBesideImages = 5;  // for each sample and channel
// Longer segments separate a still scene no better, and follow movements worse.
constexpr double kUsualSegmentSeconds = 24;
constexpr double kExcerptShare = 0.4;  // of the memory
constexpr int kSegmentsAhead = 2;      // that are searched for somebody who has hardly spoken yet
constexpr int kContextBlocks = 2;      // to each side, so that no frame near a seam lacks sound

// Those of the whole recording, at the levels of a segment's rows.
Eigen::ArrayXXf leaks_between(const std::vector<int>& talkers, const Findings& findings,
                              const Recording& rows) {
  const auto heard = [&](int talker, int host) {
    const int track = findings.scene.track_of(host);
    if (track < 0) return 0.0;
    return findings.solo_energies(talker, track) *
           std::pow(findings.levels[track] / rows.levels[track], 2);
  };
  return Eigen::ArrayXXf::NullaryExpr(
      talkers.size(), talkers.size(), [&](Eigen::Index a, Eigen::Index b) {
        return static_cast<float>(heard(talkers[a], talkers[b]) /
                                  (heard(talkers[a], talkers[a]) + 1e-30));
      });
}

}  // namespace

std::int64_t longest_segment(int sample_rate, int channels, int sources) {
  const double fitting =
      kMostValues / (channels * (std::min(sources, kMaxSources) + kValuesBesideImages));
  const int block = block_samples(sample_rate);
  constexpr std::int64_t kLeastSegmentBlocks = 12;
  return block * std::max(kLeastSegmentBlocks,
                          static_cast<std::int64_t>(
                              std::min(fitting, kLongestSeconds * sample_rate) / block));
}

Segmenter::Segmenter(const Findings& findings, const Feeds& feeds, int sample_rate,
                     const Options& options, Workers& workers)
    : findings_(findings),
      feeds_(feeds),
      sample_rate_(sample_rate),
      block_samples_(block_samples(sample_rate)),
      options_(options),
      workers_(workers),
      conversation_(findings.scene.has_turns() && !options.linear),
      backlog_(static_cast<int>(findings.roles.size())) {
  const int channels = static_cast<int>(findings.roles.size());
  if (options.n_sources)
    *options_.n_sources -= static_cast<int>(with_role(findings.roles, Role::kIsolated).size());
  // ICA holds the images of two passes at once.
  const int sources = conversation_ ? findings.scene.talkers()
                                    : std::max(2 * channels, options.n_sources.value_or(0));
  const std::int64_t room = longest_segment(sample_rate, channels, sources);
  const auto for_excerpts = static_cast<std::int64_t>(conversation_ ? kExcerptShare * room : 0);
  const std::int64_t blocks =
      std::min<double>(kUsualSegmentSeconds * sample_rate, (room - for_excerpts) / 1.25) /
      block_samples_;
  usual_samples_ = blocks * block_samples_;
  if (conversation_) excerpts_.emplace(findings.scene, channels, for_excerpts);
}

std::vector<Outage> Segmenter::outages_during(std::int64_t start, std::int64_t end) const {
  std::vector<Outage> outages;
  std::copy_if(findings_.outages.begin(), findings_.outages.end(), std::back_inserter(outages),
               [&](const Outage& outage) { return outage.overlaps(start, end, block_samples_); });
  return outages;
}

std::vector<Role> Segmenter::roles_in(std::int64_t start, std::int64_t end) const {
  std::vector<Role> roles = findings_.roles;
  // Each segment finds a duplicate's source anew.
  std::replace(roles.begin(), roles.end(), Role::kDuplicate, Role::kMicrophone);
  for (const Outage& outage : outages_during(start, end)) roles[outage.channel] = Role::kDead;
  return roles;
}

bool Segmenter::fits_whole(const Recording& recording) const {
  if (!findings_.outages.empty()) return false;
  if (conversation_) {
    return recording.samples() <=
           longest_segment(sample_rate_, recording.channels(), findings_.scene.talkers()) * 5 / 4;
  }
  return !find_move(recording.rows_of(recording.usable()), recording.samples(), findings_.scene,
                    sample_rate_, workers_);
}

Segment Segmenter::whole(Recording recording) const {
  Segment segment{std::make_unique<Separation>(std::move(recording), workers_),
                  0,
                  findings_.samples,
                  0,
                  count_up(findings_.scene.talkers()),
                  {}};
  if (segment.separation->recording().usable().empty()) return segment;
  prepare(segment, findings_.scene.part(0, findings_.samples));
  return segment;
}

// Where the scene has talkers who say nothing, the filters are only for those who do.
void Segmenter::prepare(Segment& segment, Scene scene) const {
  Options options = options_;
  if (has_numbers(options) || (conversation_ && segment.end - segment.start < findings_.samples)) {
    segment.talkers = scene.speaking();
    scene = scene.of(segment.talkers);
    options.n_sources = scene.talkers();
  }
  scene.leaks = leaks_between(segment.talkers, findings_, segment.separation->recording());
  segment.separation->prepare(sample_rate_, options, std::move(scene),
                              segment.offset - segment.context);
}

// The usual length, or all that is left if that is little more, unless something changes before.
std::int64_t Segmenter::choose_end(const Signals& signals, std::int64_t available) const {
  std::int64_t end = findings_.samples - position_ <= usual_samples_ * 5 / 4
                         ? findings_.samples
                         : position_ + usual_samples_;
  for (const Outage& outage : findings_.outages) {
    for (const std::int64_t edge : {outage.start * block_samples_, outage.end * block_samples_}) {
      if (position_ < edge && edge + block_samples_ < findings_.samples) end = std::min(end, edge);
    }
  }
  if (conversation_) return end;
  const std::optional<std::int64_t> move =
      find_move(signals, available, findings_.scene.part(position_, position_ + available),
                sample_rate_, workers_);
  return move ? std::min(end,
                         position_ + (*move + block_samples_ / 2) / block_samples_ * block_samples_)
              : end;
}

std::optional<Segment> Segmenter::next() {
  const std::int64_t context = kContextBlocks * block_samples_;
  const std::int64_t lookahead = conversation_
                                     ? context + kSegmentsAhead * usual_samples_
                                     : static_cast<std::int64_t>(2 * kStillSeconds * sample_rate_);
  const std::int64_t needed =
      std::min(findings_.samples, position_ + usual_samples_ * 5 / 4 + lookahead);
  if (backlog_.end() < needed) return {};

  Signals signals;
  for (const int c : with_role(roles_in(position_, position_ + 1), Role::kMicrophone))
    signals.push_back(backlog_.row(c, position_));
  const std::int64_t start = position_, end = position_ = choose_end(signals, needed - start);
  const std::int64_t first = std::max<std::int64_t>(0, start - context);
  // A segment that an outage cuts short learns its talkers from what follows.
  const std::int64_t last = std::min(
      findings_.samples, std::max(end, conversation_ ? start + usual_samples_ : 0) + context);

  std::optional<GuidedSegment> guided;
  std::int64_t horizon = needed;  // a microphone that fails would mislead
  for (const Outage& outage : findings_.outages) {
    if (outage.start * block_samples_ >= end)
      horizon = std::min(horizon, outage.start * block_samples_);
  }
  if (excerpts_) guided = excerpts_->compose(backlog_, first, last, std::max(last, horizon));
  const Input sound = guided ? guided->sound : backlog_.view(first, last);
  Recording recording =
      condition(sound, sample_rate_, roles_in(start, end), Sharing::kAssumed, workers_);
  feeds_.subtract(recording, guided ? guided->lead : 0);
  Segment segment{std::make_unique<Separation>(std::move(recording), workers_),
                  start,
                  end,
                  (guided ? guided->lead : 0) + start - first,
                  count_up(findings_.scene.talkers()),
                  {}};
  segment.context = start - first;
  const std::vector<Outage> outages = outages_during(start, end);
  const auto lasts_to_the_end = [&](const Outage& outage) {
    return outage.end * block_samples_ >= findings_.samples;
  };
  // Sound from while a microphone is out would mislead once it is back.
  if (excerpts_ && std::all_of(outages.begin(), outages.end(), lasts_to_the_end))
    excerpts_->remember(backlog_, start, end);
  backlog_.drop_before(end - context);

  const std::size_t usable = segment.separation->recording().usable().size();
  if (usable == 0) return segment;
  try {
    // The others may only be silent, as a guest's is while the host speaks.
    const bool only_silent =
        std::all_of(outages.begin(), outages.end(), std::mem_fn(&Outage::muted));
    require(usable >= 2 || findings_.nearly_mono || (guided && only_silent), Cause::kTooFewChannels,
            "only one microphone works");
    prepare(segment, guided ? guided->scene : findings_.scene.part(first, last));
  } catch (const Refusal& refusal) {
    if (refusal.kind() != Cause::kTooShort && refusal.kind() != Cause::kTooFewChannels) throw;
    std::ostringstream message;
    message << start / sample_rate_ << " to " << ceil_div<std::int64_t>(end, sample_rate_)
            << " s is left unseparated: " << refusal.what();
    segment.note = {
        Note::Kind::kUnseparated, message.str(), {}, static_cast<double>(start) / sample_rate_};
  }
  return segment;
}

}  // namespace mbica::detail
