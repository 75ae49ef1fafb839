#include "stream/live_scene.hpp"

#include <limits>

#include "base/quantile.hpp"
#include "scene/loudness.hpp"

namespace mbica::detail {
namespace {

constexpr float kNoDelay = std::numeric_limits<float>::quiet_NaN();
constexpr float kLeastCrowded = 0.3f, kSureVoice = 0.7f, kLeastVoicing = 0.3f;
constexpr float kDenseCrowd = 0.7f;  // no shape can be learnt from it, and none is needed

void keep_hosts_apart(const Memory& memory, int channels, SquareView same) {
  std::array<Loudness, kMostRemembered> levels;
  for (int a = 0; a < memory.count(); ++a) {
    levels[a] = {memory.sightings()[a], channels};
    for (int b = 0; b < a; ++b) {
      if (levels[a].rules_out(levels[b])) same(a, b) = same(b, a) = 0;
    }
  }
}

}  // namespace

LiveScene::LiveScene(const StreamTiming& timing, int channels, int outputs, int ica_sources,
                     const Hearing& input)
    : input_(input),
      channels_(channels),
      moment_samples_(moment_samples(timing.sample_rate)),
      frame_s_(2.0f * moment_samples_ / kMomentFrames / timing.sample_rate),
      listener_(timing.sample_rate, channels),
      memory_(channels),
      cues_(kMostRemembered),
      bearings_(kMostRemembered, channels),
      judge_(kMostRemembered),
      roster_(outputs),
      crowding_(ica_sources),
      shapes_(timing, channels, outputs),
      schedule_(make_steps(), kCycleMoments * moment_samples_, kCycleMoments * moment_samples_ / 2),
      output_powers_(outputs, 2 * kCycleMoments),
      delays_s_(outputs, channels) {
  reset();
}

std::vector<Step> LiveScene::make_steps() {
  const auto with_news = [this](int jobs, auto run) {
    return Step{jobs, [this, run](int job, int) {
                  if (has_news_) run(job);
                }};
  };
  std::vector<Step> steps{
      {1, [this](int, int) { take_moments(); }},
      with_news(1, [this](int) { cues_.describe(memory_.sightings(), memory_.neighbours()); }),
      with_news(bearings_.jobs(), [this](int job) { bearings_.run(job, cues_); }),
      with_news(judge_.jobs(), [this](int job) { judge_.run(job, cues_); }),
      with_news(1, [this](int) { take_verdict(); })};
  shapes_.append_steps(input_.raw, schedule_, roster_.lineup(), needs_shapes_, steps);
  return steps;
}

int LiveScene::span() const {
  return std::max(listener_.span(), shapes_.span() + kCycleMoments * moment_samples_);
}

void LiveScene::reset() {
  listener_.reset();
  memory_.reset();
  roster_.reset();
  crowding_.reset();
  shapes_.reset();
  schedule_.reset();
  needs_shapes_ = true;
  output_powers_.setZero();
  delays_s_.setConstant(kNoDelay);
}

void LiveScene::hear_outputs(const ByOutput& powers, int ago) {
  const int sample = kCycleMoments * moment_samples_ + schedule_.elapsed() - ago;
  output_powers_.col(sample / moment_samples_) += powers;
}

void LiveScene::start_cycle() {
  output_powers_.leftCols(kCycleMoments) = output_powers_.rightCols(kCycleMoments);
  output_powers_.rightCols(kCycleMoments).setZero();
}

void LiveScene::take_moments() {
  has_news_ = false;
  for (int t = 0; t < kCycleMoments; ++t) {
    int loudest = 0;
    const bool counts =
        listener_.moments()[t].voiced_share() > kLeastVoicing || crowding_.is_voiceless();
    const bool told = counts && output_powers_.col(t).maxCoeff(&loudest) > 0;
    // The judge expects somebody. Shown nothing but a fan, it would take that for a voice.
    const bool ignored = listener_.is_steady(t) && lineup().known.sum() == 0;
    const Sighting silence;
    const Sighting& moment = ignored ? silence : listener_.moments()[t];
    has_news_ |= memory_.add(moment, told ? loudest : kNobody);
  }
  if (!has_news_) return roster_.pass_silence();
  memory_.set_live_channels(input_.meters.live_microphones());
  cues_.resize(memory_.count());
  bearings_.load(memory_.sightings(), memory_.count());
}

void LiveScene::take_verdict() {
  const VerdictView verdict = judge_.verdict();
  keep_hosts_apart(memory_, channels_, verdict.same);
  memory_.steady(verdict.same);
  // In a crowd, ICA says whose a moment is.
  BySighting fixed = BySighting::Zero(memory_.count());
  if (crowding_.route() == Route::kCrowd)
    fixed = (verdict.crowded > kLeastCrowded && verdict.voice > kSureVoice).cast<float>();
  if (crowding_.is_voiceless()) fixed.setConstant(crowding_.route() == Route::kCrowd);
  for (int age = 0; age < kCycleMoments; ++age) {
    if (const int s = memory_.sighting_at(age); s != kNobody && !fixed[s])
      memory_.label(s).output = kNobody;
  }
  roster_.amend(memory_, verdict, cues_.mutual(kLikenessCue), fixed);
  crowding_.follow(memory_, verdict, lineup());
  needs_shapes_ = crowding_.route() != Route::kCrowd || crowding_.now() < kDenseCrowd;
  for (int n = 0; n < delays_s_.rows(); ++n) locate(n, verdict);
  memory_.make_room(verdict, cues_.mutual(kLikenessCue));
}

// The median over a talker's sightings, in which the latest count most.
void LiveScene::locate(int output, const VerdictView& verdict) {
  const int count = memory_.count();
  BySighting weights(count);
  for (int s = 0; s < count; ++s) {
    const Memory::Label& label = memory_.label(s);
    weights[s] = (label.output == output) * label.recent * (verdict.clear[s] + 1e-3f);
  }
  if (!lineup().known[output]) delays_s_.row(output).setConstant(kNoDelay);
  if (weights.sum() < 0.1f) return;
  const int first = input_.meters.first_live_microphone();
  for (int m = 0; m < channels_; ++m) {
    const BySighting clear = weights * bearings_.clearness().col(m).head(count).square();
    std::array<std::pair<float, float>, kMostRemembered> delays;
    for (int s = 0; s < count; ++s) delays[s] = {bearings_.delays()(s, m), clear[s]};
    delays_s_(output, m) = m == first ? 0
                           : clear.sum() == 0
                               ? kNoDelay
                               : frame_s_ * weighted_median(delays.begin(), delays.begin() + count);
  }
}

}  // namespace mbica::detail
