#include "offline/separation.hpp"

#include "methods/full_rank.hpp"
#include "methods/turn_gate.hpp"
#include "methods/wiener.hpp"
#include "methods/wpe.hpp"
#include "offline/background.hpp"
#include "offline/requests.hpp"
#include "offline/reverberation.hpp"

namespace mbica::detail {
namespace {

// Nobody hears below this, and the microphones cannot tell whose it is. Only turns can.
constexpr double kRumbleHz = 20;

}  // namespace

Separation::Separation(Recording recording, Workers& workers)
    : workers_(workers),
      recording_(std::move(recording)),
      mixture_(recording_.rows_of(recording_.usable())) {}

void Separation::prepare(int sample_rate, const Options& options, Guide guide, bool guide_binds) {
  require_sound(recording_.gate.sounding_samples(), sample_rate, kLeastSoundSeconds * sample_rate,
                "use a longer clip");
  analysis_ = {sample_rate, recording_.usable(), recording_.gate, 0, std::move(guide), guide_binds};
  if (options.method == Method::kAuto) {
    mend_clipping(recording_, sample_rate, workers_);
    analysis_.reverberation = measure_reverberation(recording_, sample_rate, workers_);
  }
  plan_ = make_plan(analysis_, options);
  const int places = analysis_.guide.places;
  const bool could_miss = plan_.guided && !guide_binds && !options.n_sources &&
                          places < static_cast<int>(mixture_.size());
  if (could_miss && has_background(mixture_, analysis_, options, workers_)) {
    analysis_.has_background = true;
    plan_ = make_plan(analysis_, options);
  }
}

Stage& Separation::begin(const Pass& pass) {
  const int slots = static_cast<int>(pass.observed.size()),
            channels = static_cast<int>(mixture_.size());
  const int bins = pass.length / 2 + 1;
  switch (pass.stage) {
    case StageKind::kDereverberation:
      stage_ = std::make_unique<Dereverberation>(slots, channels, bins);
      break;
    case StageKind::kPaperDemixing:
    case StageKind::kDemixing:
      stage_ = std::make_unique<Demixing>(plan_.settings, plan_.count, slots, tuning, filters_);
      break;
    case StageKind::kFullRank:
      stage_ =
          std::make_unique<FullRank>(plan_.settings, pass.hop, pass.observed,
                                     plan_.guided ? guide() : Guide{}, workers_.count(), filters_);
      break;
    case StageKind::kTurnGate:
      stage_ = std::make_unique<TurnGate>(analysis_.sample_rate, pass.length, pass.hop,
                                          images_.sources, channels, slots);
      break;
    case StageKind::kWiener:
      const int rumble_bins = guide().places > 1 || !images_.has_residual
                                  ? 0
                                  : 1 + static_cast<int>(kRumbleHz * kWienerSeconds);
      stage_ = std::make_unique<Wiener>(
          Wiener::Timing::kWhole, bins, StageOutputs{images_.sources, images_.has_residual},
          channels, Wiener::Room{static_cast<float>(analysis_.reverberation), rumble_bins}, slots,
          workers_.count());
      break;
  }
  return *stage_;
}

Signals Separation::inputs() const {
  if (images_.sources == 0) return mixture_;
  Signals signals;
  for (int row = 0; row < images_.parts() * images_.channels; ++row)
    signals.push_back(images_.rows[row]);
  return signals;
}

Rows<float>& Separation::outputs(StageOutputs made) {
  next_images_ = {made.sources, static_cast<int>(mixture_.size()), made.leaves_residual, {}};
  next_images_.rows =
      Rows<float>(next_images_.parts() * next_images_.channels, recording_.samples());
  return next_images_.rows;
}

void Separation::end(const Pass& pass) {
  stage_.reset();
  if (pass.stage == StageKind::kDereverberation) {
    dry_ = std::move(next_images_.rows);
    for (std::size_t m = 0; m < mixture_.size(); ++m) mixture_[m] = dry_[m];
    return;
  }
  images_ = std::move(next_images_);
  if (!images_.has_residual) return;
  for_chunks(recording_.samples(), workers_, [&](Chunk chunk) {
    const auto at = [&](auto* row) {
      return Eigen::ArrayXf::Map(row + chunk.start, chunk.samples);
    };
    for (int m = 0; m < images_.channels; ++m) {
      auto residual = at(images_.rows[images_.sources * images_.channels + m]);
      residual = at(mixture_[m]);
      for (int n = 0; n < images_.sources; ++n) residual -= at(images_.row(n, m));
    }
  });
}

}  // namespace mbica::detail
