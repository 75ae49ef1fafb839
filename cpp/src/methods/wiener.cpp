#include "methods/wiener.hpp"

#include <algorithm>

#include "base/floors.hpp"
#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

constexpr int kLearningRounds = 5;
constexpr int kLearningFrames = 96;
// The linear stage was fitted to these very frames, so they show less leakage than there is.
constexpr float kLeakageMargin = 8;
constexpr float kResidualMargin = 4;
constexpr float kLeastPartVariance = 1e-15f;  // signals arrive at unit power
constexpr float kAllNoise = 1e15f;            // far above any power
constexpr int kOffsetBins = 8;                // that an offset reaches

// Against 1 for a point's own power.
constexpr float kNextBinWeight = 0.5f;
constexpr float kNextFrameWeight = 0.3f;
constexpr float kLeastAboveNoise = 0.4f;  // of a point's power: less costs words, and gains no SDR
constexpr float kTailShare = 0.6f, kTailDecay = 0.7f;  // of a spill, and for each frame
constexpr float kLeastFirstLeak = 0.01f, kMostFirstLeak = 0.3f;

// Shares of a band's frames, from the quietest.
constexpr float kLowestShare = 0.02f, kLowShare = 0.1f, kMiddlingShare = 0.3f;
constexpr float kSteadyRatio = 0.5f;  // of the lowest level to the middling one, in steady noise
// The quietest frames hold less than the mean noise.
constexpr float kMeanOverQuiet = 3, kResidualMeanOverQuiet = 2.5f;
constexpr float kMostOfOthers = 2;  // a part's noise against the rest's; twice that with a residual
constexpr float kEchoInResidual = 0.4f, kSwellMargin = 2, kMostShownSwell = 6;

}  // namespace

Wiener::Wiener(Timing timing, int bins, StageOutputs parts, int channels, Room room, int slots,
               int workers)
    : kernels_(choose_kernels()),
      timing_(timing),
      bins_(bins),
      parts_(parts.sources + parts.leaves_residual),
      sources_(parts.sources),
      channels_(channels),
      room_(room),
      slots_(slots),
      powers_(ceil_div(bins, kLanes), parts_ * slots_),
      variances_(ceil_div(bins, kLanes), sources_ * slots_),
      spills_(ceil_div(bins, kLanes), sources_ * slots_),
      leakage_(ceil_div(bins, kLanes), parts_ * sources_),
      noise_(ceil_div(bins, kLanes), parts_),
      swells_(ceil_div(bins, kLanes), slots),
      scratch_(workers, std::max(2 * slots, bins + 3 * kLanes)),
      chosen_(workers, slots),
      sounds_(slots) {
  for (int band = 0; band < ceil_div(bins, kLanes); ++band) {
    bands_.push_back({parts_, sources_, slots_, leakage_[band], noise_[band], swells_[band],
                      variances_[band], spills_[band]});
  }
  std::fill(swells_.begin(), swells_.end(), 1.0f);
  if (timing == Timing::kLive) reset();
}

void Wiener::reset() {
  std::fill(noise_.begin(), noise_.end(), Lanes{});
  std::fill(spills_.begin(), spills_.end(), Lanes{});
  std::fill(variances_.begin(), variances_.end(), Lanes{});
  for (int band = 0; band < bands(); ++band) fit_band(band, 0, 0);
}

void Wiener::observe(int slot, Frame frame, int worker) {
  float* row = scratch_[worker] + 1;
  float total = 0;
  for (int part = 0; part < parts_; ++part) {
    kernels_.spectrum_powers(floats(Frame{frame[part * channels_], frame.stride}), channels_, bins_,
                             row);
    row[-1] = row[0];
    std::fill(row + bins_, row + bands() * kLanes + 1, row[bins_ - 1]);
    total += Eigen::ArrayXf::Map(row, bins_).tail(bins_ - std::min(kOffsetBins, bins_ / 2)).sum();
    for (int band = 0; band < bands(); ++band) {
      const auto at = [&](int offset) { return LaneArray::Map(row + band * kLanes + offset); };
      array_of(powers(band, part)[slot]) = at(0);
      if (part == sources_) continue;
      array_of(variances_[band][part * slots_ + slot]) =
          (at(0) + kNextBinWeight * (at(-1) + at(1))) / (1 + 2 * kNextBinWeight) +
          kLeastPartVariance;
      if (timing_ == Timing::kLive) follow(band, part, slot, (slot + slots_ - 1) % slots_);
    }
  }
  // An offset or a filter's tail leaves a little in digital silence. But a stream has any level.
  sounds_[slot] = total > (timing_ == Timing::kLive ? kNearZero : kDigitalSilence) * bins_ * bins_;
}

void Wiener::follow(int band, int source, int slot, int previous) {
  const Lanes* variances = variances_[band] + source * slots_;
  Lanes* spills = spills_[band] + source * slots_;
  const auto earlier_tail =
      array_of(spills[previous]) - (1 - kTailShare) * array_of(variances[previous]);
  array_of(spills[slot]) =
      (1 - kTailShare * kTailDecay) * array_of(variances[slot]) + kTailDecay * earlier_tail;
}

// The noise is what a band holds in its quietest frames. Under unbroken speech or music those hold
// sound too, which shows in a level that keeps falling instead of resting on a floor.
void Wiener::find_noise(int band, int part, int worker) {
  float *levels = scratch_[worker], *sorted = levels + slots_;
  Lanes* own = powers(band, part);
  for (int t = 0; t < slots_; ++t) {
    if (!sounds_[t]) own[t] = {};
  }
  kernels_.band_levels(own, static_cast<int>(slots_), levels);
  float* end = sorted;
  for (int t = 0; t < slots_; ++t) {
    if (sounds_[t]) *end++ = levels[t];
  }
  auto noise = array_of(noise_[band][part]);
  noise.setZero();
  if (end == sorted) return;
  const auto count = end - sorted;
  const auto level_at = [&](float share) {  // each share must be lower than the last
    float* nth = sorted + static_cast<std::ptrdiff_t>(share * count);
    std::nth_element(sorted, nth, end);
    end = nth + 1;
    return *nth;
  };
  const float middling = level_at(kMiddlingShare), quiet = level_at(kLowShare),
              lowest = level_at(kLowestShare);
  int frames = 0;
  for (int t = 0; t < slots_; ++t) {
    if (sounds_[t] && levels[t] <= quiet) noise += array_of(own[t]), ++frames;
  }
  const float steadiness = std::min(1.0f, lowest / (kSteadyRatio * middling + kLeastPartVariance));
  noise *= (part == sources_ ? kResidualMeanOverQuiet : kMeanOverQuiet) / frames * steadiness;
}

void Wiener::model_noise(int band, int worker) {
  LaneArray floors[kMaxSources + 1];
  for (int part = 0; part < parts_; ++part) {
    find_noise(band, part, worker);
    floors[part] = array_of(noise_[band][part]);
  }
  // Noise comes from everywhere. A floor that one part has alone is its source's held note.
  for (int n = 0; n < sources_ && parts_ > 1; ++n) {
    LaneArray others = LaneArray::Zero();
    for (int part = 0; part < parts_; ++part) {
      if (part != n) others += floors[part];
    }
    array_of(noise_[band][n]) = floors[n].min(kMostOfOthers * (parts_ > sources_ ? 2 : 1) * others);
  }
  for (int part = 0; part < parts_ && band == 0; ++part)
    std::fill_n(noise_[0][part].lane, room_.rumble_bins, kAllNoise);
  if (parts_ == sources_) return;
  // The residual shows when the noise swells.
  const LaneArray scale = (floors[sources_] + kLeastPartVariance).inverse();
  for (std::ptrdiff_t t = 0; t < slots_; ++t) {
    LaneArray own = array_of(powers(band, sources_)[t]);
    for (int n = 0; n < sources_; ++n) own -= kEchoInResidual * array_of(powers(band, n)[t]);
    swells_[band][t] =
        std::clamp(kSwellMargin * (own.max(0.0f) * scale).min(2 * kMostShownSwell).mean(), 1.0f,
                   kMostShownSwell);
  }
}

void Wiener::find_variances(int band, int source) {
  Lanes* variances = variances_[band] + source * slots_;
  Lanes* spills = spills_[band] + source * slots_;
  const LaneArray noise = array_of(noise_[band][source]);
  LaneArray before = array_of(variances[0]), tail = LaneArray::Zero();
  for (std::ptrdiff_t t = 0; t < slots_; ++t) {
    const LaneArray now = array_of(variances[t]),
                    next = array_of(variances[std::min(t + 1, slots_ - 1)]);
    const LaneArray power = (now + kNextFrameWeight * (before + next)) / (1 + 2 * kNextFrameWeight);
    const LaneArray variance = array_of(variances[t]) =
        (power - noise * swells_[band][t]).max(kLeastAboveNoise * power);
    tail += (1 - kTailDecay) * (variance - tail);
    array_of(spills[t]) = variance + kTailShare * (tail - variance);
    before = now;
  }
}

void Wiener::scale_leaks(int band, float into_sources, float into_residual) {
  for (int part = 0; part < parts_; ++part) {
    for (int n = 0; n < sources_; ++n) {
      if (n != part)
        array_of(leakage_[band][part * sources_ + n]) *=
            part < sources_ ? into_sources : into_residual;
    }
  }
}

void Wiener::fit_band(int band, int slots, int worker) {
  if (timing_ == Timing::kWhole) {
    model_noise(band, worker);
    for (int n = 0; n < sources_; ++n) find_variances(band, n);
  }
  for (int i = 0; i < parts_ * sources_; ++i) array_of(leakage_[band][i]).setOnes();
  const float first_leak = std::clamp(2 * room_.reverberation, kLeastFirstLeak, kMostFirstLeak);
  scale_leaks(band, first_leak, first_leak);

  int *frames = chosen_[worker], sounding = 0, count = 0;
  for (int t = 0; t < slots; ++t) {
    if (sounds_[t]) frames[sounding++] = t;
  }
  if (sounding == 0) return;
  const int step = ceil_div(sounding, kLearningFrames);
  for (int i = step / 2; i < sounding; i += step) frames[count++] = frames[i];
  for (int round = 0; round < kLearningRounds; ++round) {
    kernels_.fit_leakage(bands_[band], powers_[band], frames, count);
  }
  scale_leaks(band, kLeakageMargin, kResidualMargin);
}

void Wiener::fit(int slots, Workers& workers) {
  workers.run({bands(), [&](int band, int worker) { fit_band(band, slots, worker); }});
}

void Wiener::apply(int index, Frame frame, OutputFrame images, int) {
  kernels_.share_out(bands_.data(), index, floats(frame), channels_, bins_, floats(images));
}

}  // namespace mbica::detail
