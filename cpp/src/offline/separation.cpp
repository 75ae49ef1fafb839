#include "offline/separation.hpp"

#include "dsp/stft.hpp"
#include "methods/full_rank.hpp"
#include "methods/third_talker.hpp"
#include "methods/wiener.hpp"
#include "methods/wpe.hpp"
#include "offline/requests.hpp"
#include "offline/reverberation.hpp"

namespace mbica::detail {
namespace {

// Nobody hears below this, and the microphones cannot tell whose it is. Only turns can.
constexpr double kRumbleHz = 20;

// What the next pass takes in.
Signals inputs_from(const Signals& mixture, const Images& images) {
  if (images.sources == 0) return mixture;
  Signals signals;
  for (int row = 0; row < images.parts() * images.channels; ++row)
    signals.push_back(images.rows[row]);
  return signals;
}

// A blind method would fit the room tone of a long lull as keenly as the voices.
Gate without_lulls(const Analysis& analysis, const Options& options) {
  constexpr int kLeastLeftSeconds = 3, kLeastLeftWindows = 10;
  const int least = std::max(kLeastLeftSeconds * analysis.sample_rate,
                             kLeastLeftWindows * options.window_length.value_or(0));
  Gate gate = analysis.gate;
  for (std::int64_t start = 0; start < gate.samples(); start += Gate::kSliceSamples) {
    if (analysis.scene.in_lull(start)) gate.take_for_silence(start / Gate::kSliceSamples);
  }
  return gate.sounding_samples() > least ? gate : analysis.gate;
}

Images make_images(StageOutputs made, int channels, std::int64_t samples, Workers& workers) {
  Images images{made.sources, channels, made.leaves_residual, {}};
  images.rows = Rows<float>(images.parts() * channels, samples, workers.recycler());
  return images;
}

// The part after those that the stage wrote, if there is one, is what they leave.
void fill_rest(const Signals& mixture, int written, Images& images, std::int64_t first,
               Workers& workers) {
  if (written == images.parts()) return;
  for_chunks(images.rows.length() - first, workers, [&](Chunk chunk) {
    const auto at = [&](auto* row) {
      return Eigen::ArrayXf::Map(row + first + chunk.start, chunk.samples);
    };
    for (int m = 0; m < images.channels; ++m) {
      auto rest = at(images.rows[written * images.channels + m]);
      rest = at(mixture[m]);
      for (int n = 0; n < written; ++n) rest -= at(images.row(n, m));
    }
  });
}

}  // namespace

Separation::Separation(Recording recording, Workers& workers)
    : workers_(workers),
      recording_(std::move(recording)),
      mixture_(recording_.rows_of(recording_.usable())) {}

void Separation::prepare(int sample_rate, const Options& options, Scene scene, std::int64_t lead) {
  require_sound(recording_.gate.sounding_samples(), sample_rate, kLeastSoundSeconds * sample_rate,
                "use a longer clip");
  analysis_ = {sample_rate, recording_.usable(), recording_.gate, 0, std::move(scene), lead};
  if (options.method == Method::kAuto) {
    mend_clipping(recording_, sample_rate, workers_);
    const Model model = choose_model(analysis_, options);
    if (model != Model::kGuided) analysis_.gate = without_lulls(analysis_, options);
    if (model == Model::kIca)
      analysis_.reverberation =
          measure_reverberation(mixture_, analysis_.gate, sample_rate, workers_);
  }
  plan_ = make_plan(analysis_, options);
  if (mixture_.size() == 2 && !options.n_sources && !options.linear &&
      analysis_.scene.crowded_share() > 0.5f)
    for_three_.emplace(options).n_sources = 3;
}

std::optional<Pass> Separation::next_pass() const {
  if (passes_done_ == plan_.passes.size()) return {};
  return plan_.passes[passes_done_];
}

Stage& Separation::begin(const Pass& pass) {
  const int slots = static_cast<int>(pass.observed.size()),
            channels = static_cast<int>(mixture_.size());
  const int bins = pass.length / 2 + 1;
  wants_residual_ = pass.stage == StageKind::kDemixing || pass.stage == StageKind::kPaperDemixing ||
                    plan_.returns_noise;
  switch (pass.stage) {
    case StageKind::kDereverberation:
      stage_ = std::make_unique<Dereverberation>(slots, channels, bins);
      break;
    case StageKind::kPaperDemixing:
    case StageKind::kDemixing:
      stage_ = std::make_unique<Demixing>(plan_.settings, plan_.count, slots, tuning, filters_);
      break;
    case StageKind::kFullRank:
      stage_ = std::make_unique<FullRank>(plan_.settings, pass.hop, pass.observed,
                                          plan_.guided ? scene() : Scene{}, workers_, filters_);
      break;
    case StageKind::kWiener:
      const int rumble_bins =
          !images_.has_residual ? 0 : 1 + static_cast<int>(kRumbleHz * kWienerSeconds);
      stage_ = std::make_unique<Wiener>(
          Wiener::Timing::kWhole, bins, StageOutputs{images_.sources, images_.has_residual},
          channels, Wiener::Room{static_cast<float>(analysis_.reverberation), rumble_bins}, slots,
          workers_.count());
      break;
  }
  return *stage_;
}

Signals Separation::inputs() const { return inputs_from(mixture_, images_); }

Rows<float>& Separation::outputs(StageOutputs made) {
  made.leaves_residual &= wants_residual_;
  made_ = made;
  next_images_ =
      make_images(made, static_cast<int>(mixture_.size()), recording_.samples(), workers_);
  return next_images_.rows;
}

void Separation::set_matrices(Matrices matrices) {
  stage_ = std::make_unique<Demixing>(std::move(matrices), filters_);
}

void Separation::filter_shadow(const Pass& pass, Shadow& shadow) {
  const Signals own = shadow.recording.rows_of(recording_.usable());
  Signals signals = inputs();
  const int rows = static_cast<int>(signals.size());
  for (const float* row : inputs_from(own, shadow.images)) signals.push_back(row);
  Images images = make_images(made_, next_images_.channels, recording_.samples(), workers_);
  const auto apply = [&](int index, Frame both, OutputFrame out, int worker) {
    stage_->apply_as_to(index, both, {both[rows], both.stride}, out, worker);
  };
  Stft(signals, recording_.samples(), pass.window, pass.length, pass.hop, workers_)
      .filter(apply, made_.written * images.channels, images.rows, pass.wanted_from);
  fill_rest(own, made_.written, images, pass.wanted_from, workers_);
  shadow.images = std::move(images);
}

void Separation::end(const Pass& pass) {
  for (Shadow& shadow : shadows_) filter_shadow(pass, shadow);
  stage_.reset();
  ++passes_done_;
  if (pass.stage == StageKind::kDereverberation) {
    dry_ = std::move(next_images_.rows);
    for (std::size_t m = 0; m < mixture_.size(); ++m) mixture_[m] = dry_[m];
    return;
  }
  images_ = std::move(next_images_);
  fill_rest(mixture_, made_.written, images_, pass.wanted_from, workers_);
  if (pass.stage == StageKind::kDemixing && for_three_ && images_.sources == 2) look_for_a_third();
}

// If there is one, ICA's pass is done anew by the full-rank model.
void Separation::look_for_a_third() {
  const Signals pair{images_.row(0, 0), images_.row(1, 0)};
  if (!hides_a_third(pair, analysis_.gate, analysis_.sample_rate, workers_)) return;
  plan_ = make_plan(analysis_, *for_three_);
  --passes_done_;
  images_ = {};
  for (Shadow& shadow : shadows_) shadow.images = {};
}

}  // namespace mbica::detail
