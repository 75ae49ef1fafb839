#include "offline/session.hpp"

#include <iomanip>
#include <utility>

#include "base/refusals.hpp"
#include "offline/omissions.hpp"
#include "offline/requests.hpp"
#include "offline/shadows.hpp"

namespace mbica::detail {
namespace {

constexpr double kCrossFadeSeconds = 0.125;

std::vector<Role> chosen_roles(int channels, const Options& options) {
  std::vector<Role> roles(channels, options.channels.empty() ? Role::kMicrophone : Role::kUnchosen);
  for (const int c : options.channels) roles[c] = Role::kMicrophone;
  return roles;
}

Note note_on(const Outage& outage, const Findings& findings, int sample_rate) {
  const double block_s = static_cast<double>(block_samples(sample_rate)) / sample_rate;
  const double start_s = outage.start == 0 ? 0 : (outage.start + 0.5) * block_s;
  const double end_s =
      std::min(outage.end * block_s, static_cast<double>(findings.samples) / sample_rate);
  std::ostringstream message;
  message << std::fixed << std::setprecision(0) << "channel " << outage.channel + 1
          << (outage.muted ? " is muted" : " is dead") << " from " << start_s << " to " << end_s
          << " s, and is left out there";
  return {Note::Kind::kOutage, message.str(), outage.channel, start_s};
}

}  // namespace

Session::Session(int channels, int sample_rate, Options options, Delivery delivery,
                 Workers& workers)
    : channels_(channels),
      sample_rate_(sample_rate),
      options_(std::move(options)),
      delivery_(delivery),
      workers_(workers),
      feeds_(sample_rate) {
  check_format(channels, sample_rate, options_);
  chosen_ = chosen_roles(channels, options_);
  batch_samples_ = longest_segment(sample_rate, channels, channels);
  unsurveyed_.emplace(channels);
  survey_.emplace(sample_rate, chosen_, options_);
}

template <class Sample>
void Session::survey_batch(AudioView<const Sample> batch, bool whole) {
  Recording recording = condition(batch, sample_rate_, chosen_, Sharing::kMeasured, workers_);
  if (options_.method == Method::kAuto && !options_.linear) {
    feeds_.learn(recording);
    feeds_.subtract(recording);
  }
  survey_->add(recording, workers_);
  if (whole) kept_ = std::move(recording);
}

template <class Sample>
void Session::survey(AudioView<const Sample> piece, bool last) {
  require(piece.samples() == 0 || !piece.is_null(), Cause::kFormat,
          "the mixture is a null pointer");
  Backlog& waiting = *unsurveyed_;
  const auto samples = static_cast<std::int64_t>(piece.samples());
  const bool one_filter =
      delivery_.in_memory && (options_.method != Method::kAuto || options_.linear);
  if (last)
    require_sound(waiting.end() + samples, sample_rate_, kLeastSoundSeconds * sample_rate_,
                  "use a longer clip");
  if (last && waiting.end() == 0 && (samples <= batch_samples_ || one_filter)) {
    survey_batch(piece, true);
    return conclude();
  }
  for (std::int64_t at = 0; at < samples; at += batch_samples_) {
    waiting.append(piece.part(at, std::min(batch_samples_, samples - at)));
    if (waiting.samples() <= batch_samples_) continue;
    survey_batch(waiting.view(waiting.start(), waiting.start() + batch_samples_), false);
    waiting.drop_before(waiting.start() + batch_samples_);
  }
  if (!last) return;
  survey_batch(waiting.view(waiting.start(), waiting.end()), waiting.start() == 0);
  conclude();
}

template void Session::survey(AudioView<const float>, bool);
template void Session::survey(AudioView<const double>, bool);

void Session::check_findings() {
  require(findings_.sounding_samples > 0, Cause::kSilent,
          "the recording is silent; check the file and the microphones");
  require_sound(findings_.sounding_samples, sample_rate_, kLeastSoundSeconds * sample_rate_,
                "use a longer clip");
  std::vector<Role>& roles = findings_.roles;
  const auto count = [&](Role role) {
    return static_cast<int>(std::count(roles.begin(), roles.end(), role));
  };
  // Isolated channels are sources of their own only where the count leaves room for that.
  const int left = options_.n_sources.value_or(kMaxSources) - count(Role::kIsolated),
            microphones = count(Role::kMicrophone);
  const bool automatic = options_.method == Method::kAuto;
  const bool fits =
      options_.n_sources ? left >= 0 && (left > 0) == (microphones > 0) : left >= microphones;
  if (count(Role::kIsolated) > 0 && (!automatic || !fits || has_numbers(options_))) {
    std::replace(roles.begin(), roles.end(), Role::kIsolated, Role::kMicrophone);
    for (int c = 0; kept_ && c < channels_; ++c) make_microphone(c, kept_->choice);
  }

  const bool mono_by_codec = delivery_.lossy && automatic && count(Role::kDuplicate) > 0 &&
                             options_.n_sources.value_or(1) == 1;
  const int usable = count(Role::kMicrophone) + count(Role::kIsolated);
  if (usable < 2 && mono_by_codec) return;
  if (usable < 2) std::replace(roles.begin(), roles.end(), Role::kIsolated, Role::kMicrophone);
  notes_ = notes_on(roles);
  std::string reasons;
  for (const Note& note : notes_) reasons += (reasons.empty() ? ": " : "; ") + note.message;
  require(usable >= 2, Cause::kTooFewChannels, "only one channel is usable", reasons,
          ". That is a mono recording; separation needs at least two microphones");
  if (!automatic) options_.n_sources = one_per_channel_unless(options_.n_sources, usable);
}

void Session::conclude() {
  findings_ = survey_->conclude();
  unsurveyed_.reset();
  check_findings();
  for (const Input& shadow : options_.shadows) {
    require(!shadow.is_null() && shadow.channels() == channels_ &&
                static_cast<std::int64_t>(shadow.samples()) == findings_.samples,
            Cause::kFormat, "each of the {shadows} must have the shape of the mixture");
  }
  if (options_.method == Method::kAuto) {
    if (!options_.n_sources && !has_numbers(options_) && survey_->is_mono()) options_.n_sources = 1;
    survey_->find_talkers(findings_);
  }
  for (const Outage& outage : findings_.outages)
    notes_.push_back(note_on(outage, findings_, sample_rate_));
  segmenter_.emplace(findings_, feeds_, sample_rate_, options_, workers_);
  outputs_.emplace(findings_, sample_rate_, options_, delivery_.first_microphone);
  const bool one_filter = options_.method != Method::kAuto || options_.linear;
  if (kept_ && (one_filter || segmenter_->fits_whole(*kept_)))
    segment_ = segmenter_->whole(std::move(*kept_));
  kept_.reset();
  add_shadows();
}

void Session::set_shadows(std::vector<Input> shadows) {
  options_.shadows = std::move(shadows);
  check_options(options_);
}

void Session::add_shadows() {
  if (!segment_) return;
  Separation& separation = *segment_->separation;
  const std::int64_t last = segment_->start - segment_->offset + separation.recording().samples(),
                     first = segment_->start - segment_->context;
  for (const Input& shadow : options_.shadows) {
    Recording conditioned =
        condition_like(separation.recording(), shadow.part(first, last - first));
    feeds_.subtract(conditioned, separation.lead());
    separation.add_shadow(std::move(conditioned));
  }
}

Separation* Session::next() {
  if (!segment_) {
    segment_ = segmenter_->next();
    if (segment_) segment_->separation->expect(identities_.most_sources());
    add_shadows();
  }
  return segment_ ? segment_->separation.get() : nullptr;
}

Session::Piece Session::settle() {
  const Separation& separation = *segment_->separation;
  const std::int64_t samples = segment_->end - segment_->start;
  if (segment_->note) notes_.push_back(*segment_->note);
  const std::vector<int> talkers =
      identities_.identify(*segment_, findings_.scene.talkers(), workers_);
  if (delivery_.tracks) {
    tracks_.emplace(separation, talkers, find_bleed(findings_), options_.denoise, sample_rate_,
                    workers_);
    return {0, samples};
  }
  routings_ =
      outputs_->add(separation, talkers, segment_->offset, segment_->offset + samples, workers_);
  if ((in_order_ = is_whole())) {
    const std::vector<Routing> found = std::exchange(routings_, {});
    for (const int n : outputs_->order()) routings_.push_back(found[n]);
  }
  return {outputs_->count(), samples};
}

void Session::cross_fade(const Destination& to) const {
  const auto fade = static_cast<Eigen::Index>(fading_.samples);
  if (fade == 0) return;
  const Eigen::ArrayXf rising =
      make_window(Window::kSine, 2 * static_cast<int>(fade)).head(fade).square();
  const auto blend = [&](float* signals, int count, int width, const std::vector<float>& earlier) {
    for (std::ptrdiff_t n = 0; signals && n < count; ++n) {
      auto own = Eigen::ArrayXXf::Map(signals + n * to.samples * width, width, fade);
      own.rowwise() *= rising.transpose();
      if (static_cast<std::size_t>(n * own.size()) >= earlier.size()) continue;  // a newcomer
      own += Eigen::ArrayXXf::Map(&earlier[n * own.size()], width, fade).rowwise() *
             (1 - rising).transpose();
    }
  };
  blend(to.images, sources(), channels_, fading_.images);
  blend(to.sources, sources(), 1, fading_.source_data);
  for (std::size_t i = 0, size = fading_.source_data.size(); i < options_.shadows.size(); ++i) {
    const auto earlier = fading_.shadow_data.begin() + i * size;
    blend(to.shadows + i * sources() * to.samples, sources(), 1, {earlier, earlier + size});
  }
  blend(to.residual, 1, channels_, fading_.residual_data);
}

void Session::restore_from(std::int64_t start, const Destination& to) const {
  if (tracks_) return tracks_->write(start, to.samples, to.residual, workers_);
  const Separation& separation = *segment_->separation;
  const bool filtered = options_.method == Method::kAuto && !options_.linear;
  Leftovers shared{filtered && !options_.denoise,
                   !options_.dereverb && (!filtered || !options_.denoise)};
  if (segment_->note) shared = {true, true};
  const Eigen::ArrayXf limits =
      restore(separation.recording(), separation.images(), routings_, shared, start, to, workers_);
  float* next = to.shadows;
  for (const auto& [recording, images] : separation.shadows()) {
    restore(recording, images, routings_, shared, start, {to.samples, nullptr, nullptr, next},
            workers_, limits);
    next += sources() * to.samples;
  }
}

void Session::write(const Destination& destination) {
  restore_from(segment_->offset, destination);
  cross_fade(destination);

  written_ = segment_->end;
  const std::int64_t fade = std::min(static_cast<std::int64_t>(kCrossFadeSeconds * sample_rate_),
                                     findings_.samples - written_);
  if (fade > 0)
    restore_from(segment_->offset + destination.samples,
                 make_room(fading_, sources(), fade, channels_, shadows()));
  tracks_.reset();
  segment_.reset();
}

std::vector<Note> Session::notes_for_tracks() const {
  const Bleed bleed = find_bleed(findings_);
  std::vector<Note> notes;
  for (int c = 0; c < channels_; ++c) {
    const Role role = findings_.roles[c];
    if (bleed.foreign.col(c).any() || feeds_.reach(c) || role == Role::kDuplicate ||
        role == Role::kDead)
      continue;
    const char* why = role == Role::kMix          ? " is a mix of other channels"
                      : role == Role::kMicrophone ? " is nobody's own, or hears nobody else"
                                                  : " shares no sound with the others";
    notes.push_back({Note::Kind::kUntouched,
                     "channel " + std::to_string(c + 1) + why + ", and comes back as it is", c});
  }
  return notes;
}

OrderedSummary Session::summarise() const {
  if (delivery_.tracks) return {{{}, {}, {}, {}, notes_for_tracks(), {}}, {}};
  OrderedSummary summary{outputs_->summarise(), outputs_->order()};
  if (in_order_) summary.order = count_up(summary.order.size());
  summary.notes = notes_;
  if (options_.method == Method::kAuto) summary.talkers = survey_->remember(outputs_->powers());
  if (options_.method == Method::kAuto && options_.denoise && !options_.linear) {
    for (const Note& note : find_omissions(findings_, outputs_->kept_powers(), sample_rate_))
      summary.notes.push_back(note);
  }
  if (findings_.past_the_limit) {
    summary.notes.push_back(
        {Note::Kind::kTalkerLimit, "there seem to be more than " + std::to_string(kMaxSources) +
                                       " talkers, which is the limit, so some share an output"});
  }
  if (findings_.nearly_mono && outputs_->count() == 1) {
    summary.notes.push_back(
        {Note::Kind::kNearlyMono,
         "the channels are nearly the same, as in mono saved as stereo, so this is one source"});
  }
  return summary;
}

Destination make_room(Sound& sound, int sources, std::int64_t samples, int channels, int shadows,
                      Parts parts) {
  sound.samples = samples;
  sound.channels = channels;
  const auto resize = [](std::vector<float>& values, std::size_t count) {
    values.reserve(count);
    prefer_huge_pages(values.data(), count * sizeof(float));
    values.resize(count);
  };
  resize(sound.source_data, sources * samples);
  resize(sound.shadow_data, shadows * sources * samples);
  if (parts == Parts::kSources)
    return {samples, nullptr, nullptr, sound.source_data.data(), sound.shadow_data.data()};
  resize(sound.images, sources * samples * channels);
  resize(sound.residual_data, samples * channels);
  return {samples, sound.images.data(), sound.residual_data.data(), sound.source_data.data(),
          sound.shadow_data.data()};
}

}  // namespace mbica::detail
