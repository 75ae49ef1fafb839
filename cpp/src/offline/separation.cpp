#include "offline/separation.hpp"

#include "base/refusals.hpp"
#include "input/restoration.hpp"
#include "methods/wiener.hpp"
#include "offline/requests.hpp"
#include "offline/reverberation.hpp"

namespace mbica::detail {
namespace {

void check_usable(const Recording& recording, int sample_rate, const Options& options) {
  const auto usable = static_cast<int>(recording.usable().size());
  const std::string reasons = join_messages(recording.choice.notes);
  require(usable >= 2, Cause::kTooFewChannels, "only one channel is usable: ", reasons,
          ". That is a mono recording; separation needs at least two microphones");
  require_sound(recording.gate.sounding_samples(), sample_rate, kLeastSoundSeconds * sample_rate,
                "use a longer clip");
  require(options.n_sources.value_or(0) <= usable, Cause::kTooFewChannels, "{n_sources} is ",
          options.n_sources.value_or(0), ", but only ", usable, " channels are usable: ", reasons,
          "; ask for fewer sources");
}

Analysis analyse(const Recording& recording, int sample_rate, const Options& options,
                 Workers& workers) {
  Analysis analysis{sample_rate, recording.usable(), recording.gate};
  if (options.method == Method::kAuto && !options.window_length) {
    analysis.reverberation = measure_reverberation(recording, sample_rate, workers);
  }
  return analysis;
}

}  // namespace

template <class Sample>
Separation::Separation(AudioView<const Sample> mixture, int sample_rate, const Options& options,
                       Workers& workers)
    : workers_(workers) {
  check_request(mixture.samples(), mixture.channels(), sample_rate, options);
  recording_ = condition(mixture, workers);
  check_usable(recording_, sample_rate, options);
  if (options.method == Method::kAuto) mend_clipping(recording_, sample_rate, workers);
  plan_ = make_plan(analyse(recording_, sample_rate, options, workers), options);
}

template Separation::Separation(AudioView<const float>, int, const Options&, Workers&);
template Separation::Separation(AudioView<const double>, int, const Options&, Workers&);

Stage& Separation::begin(const Pass& pass) {
  const int slots = static_cast<int>(pass.observed.size());
  switch (pass.stage) {
    case StageKind::kPaperDemixing:
    case StageKind::kDemixing:
      stage_ = std::make_unique<Demixing>(plan_.settings, slots, tuning, matrices_);
      break;
    case StageKind::kWiener:
      stage_ = std::make_unique<Wiener>(pass.length / 2 + 1,
                                        StageOutputs{images_.sources, images_.has_residual},
                                        images_.channels, slots, workers_.count());
      break;
  }
  return *stage_;
}

Signals Separation::inputs() const {
  if (images_.sources == 0) return recording_.usable_rows();
  Signals signals;
  for (int row = 0; row < images_.parts() * images_.channels; ++row)
    signals.push_back(images_.rows[row]);
  return signals;
}

Rows<float>& Separation::outputs(StageOutputs made) {
  next_images_ = {
      made.sources, static_cast<int>(recording_.usable().size()), made.leaves_residual, {}};
  next_images_.rows =
      Rows<float>(next_images_.parts() * next_images_.channels, recording_.samples());
  return next_images_.rows;
}

void Separation::end() {
  stage_.reset();
  images_ = std::move(next_images_);
  if (!images_.has_residual) return;
  const Signals mixture = recording_.usable_rows();
  for_chunks(recording_.samples(), workers_, [&](Chunk chunk) {
    const auto at = [&](auto* row) {
      return Eigen::ArrayXf::Map(row + chunk.start, chunk.samples);
    };
    for (int m = 0; m < images_.channels; ++m) {
      auto residual = at(images_.rows[images_.sources * images_.channels + m]);
      residual = at(mixture[m]);
      for (int n = 0; n < images_.sources; ++n) residual -= at(images_.row(n, m));
    }
  });
}

void Separation::write(float* images, std::complex<float>* demixing) {
  const Order order = loudest_first(recording_, images_, workers_);
  restore_images(recording_, images_, order, images, workers_);
  restore_demixing(recording_, matrices_, order, demixing);
}

}  // namespace mbica::detail
