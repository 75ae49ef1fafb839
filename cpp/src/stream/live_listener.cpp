#include "stream/live_listener.hpp"

#include "scene/listening.hpp"
#include "stream/bands.hpp"
#include "stream/timing.hpp"

namespace mbica::detail {
namespace {

constexpr float kEmptyBinShare = 1e-11f;  // of a frame's mean power
// Steady noise has hardly a bin this far above the floor.
constexpr float kPeakMargin = 10, kLeastPeaks = 0.03f, kLeastPeaksInFrame = 0.01f;
constexpr float kSteadyVoicing = 0.3f;
constexpr float kTalkDecay = 0.8f;       // for each frame
constexpr float kLeastEvidence = 0.02f;  // with this much, a voice is half sure

}  // namespace

LiveListener::LiveListener(int sample_rate, int channels)
    : kernels_(choose_kernels()),
      channels_(channels),
      fft_(fft_length(kListeningSeconds * sample_rate)),
      scratch_(fft_.make_scratch()),
      bands_(listened_bands(fft_.length())),
      window_(make_window(Window::kSine, fft_.length())),
      spectra_(Eigen::ArrayXXcf::Zero(fft_.bins(), channels)),
      samples_(zero_bands(bands_, kMomentFrames * 2 * channels)),
      weights_(zero_bands(bands_, kMomentFrames)),
      products_(kMomentFrames * channels * channels),
      sums_(channels * channels),
      floor_(kListenedBins, kListeningSeconds / 2),
      powers_(1, kListenedBins),
      sounds_(kFrames) {
  for (Sighting& moment : moments_) moment.directions.resize(kGroups * channels * channels);
  reset();
}

void LiveListener::reset() {
  floor_.reset();
  sounds_.clear();
  powers_.setConstant(kLeastPower);
  evidence_.setZero();
  log_powers_.setZero();
  peaks_.setZero();
  talk_ = filled_ = frame_ = known_frames_ = 0;
}

ListenedPowers LiveListener::measure(const SampleRing& input) {
  for (int m = 0; m < channels_; ++m)
    fft_.forward(input.last(span()).col(m).data(), window_.data(), &spectra_(0, m), scratch_);
  const auto listened = floats(Frame{&spectra_(kFirstBin, 0), spectra_.rows()});
  kernels_.split_bands(listened, channels_, bands_ * kLanes, samples_.length(),
                       samples_[0] + frame_ % kMomentFrames * 2 * channels_);
  ListenedPowers powers = ListenedPowers::Zero();
  kernels_.spectrum_powers(listened, channels_, bands_ * kLanes, powers.data());
  return powers + (kEmptyBinShare * powers.mean() + kLeastPower);
}

void LiveListener::hear_frame(const SampleRing& input) {
  filled_ = 0;
  const ListenedPowers powers = measure(input);
  const float mean = powers.mean();
  if (mean > kLeastFramePower) floor_.follow(powers.data());
  const ListenedPowers floor =
      (kFloorMargin * floor_.powers().transpose()).max(2 * kEmptyBinShare * mean);
  const ListenedPowers weights = onset_weights(powers, powers_, floor);
  for (int band = 0; band < bands_; ++band) {
    array_of(weights_[band][frame_ % kMomentFrames]) =
        (weights / powers).segment<kLanes>(band * kLanes);
  }

  powers_ = powers;
  sounds_.shift();
  sounds_.describe(kFrames - 1, powers_, floor);
  known_frames_ = std::min(known_frames_ + 1, kFrames);
  sounds_.find_voicing(kFrames - known_frames_);
  for (auto* row : {&evidence_, &log_powers_, &peaks_})
    std::rotate(row->begin(), row->begin() + 1, row->end());
  evidence_[kFrames - 1] = weights.mean();
  log_powers_[kFrames - 1] = std::log(mean);
  peaks_[kFrames - 1] = (powers > kPeakMargin * floor).cast<float>().head(bands_ * kLanes).mean();

  float voiced = 0, heard = 0;
  for (int t = 0; t < kFrames; ++t) {
    voiced = kTalkDecay * voiced + evidence_[t] * sounds_.voicing()[t];
    heard = kTalkDecay * heard + evidence_[t];
  }
  talk_ = voiced / (heard + kLeastEvidence);

  if (++frame_ % kMomentFrames == 0) pool_directions(moments_[frame_ / kMomentFrames - 1]);
  if (frame_ < kCycleFrames) return;
  frame_ = 0;
  add_sounds();
}

bool LiveListener::stood_out(int ago) const {
  const int frames_ago = std::clamp((ago - filled_) / (fft_.length() / 2), 0, kFrames - 1);
  return peaks_[kFrames - 1 - frames_ago] >= kLeastPeaksInFrame;
}

void LiveListener::pool_directions(Sighting& moment) {
  for (int band = 0; band < bands_; ++band) {
    kernels_.outer_products(samples_[band], kMomentFrames, channels_, products_.data());
    std::fill(sums_.begin(), sums_.end(), Lanes{});
    kernels_.add_weighted({products_.data(), kMomentFrames, channels_}, weights_[band],
                          sums_.data());
    pool_band(sums_.data(), band, channels_ * channels_, moment);
  }
}

// As late as may be, so that the voicing has seen some of what followed.
void LiveListener::add_sounds() {
  for (Sighting& moment : moments_) moment = {std::move(moment.directions)};
  for (int t = 0, row = kFrames - kCycleFrames; t < kCycleFrames; ++t, ++row)
    add_frame(sounds_, row, evidence_[row], log_powers_[row], moments_[t / kMomentFrames]);
  for (int k = 0, row = kFrames - kCycleFrames; k < kCycleMoments; ++k, row += kMomentFrames) {
    is_steady_[k] = moments_[k].voiced_share() < kSteadyVoicing &&
                    peaks_.segment<kMomentFrames>(row).mean() < kLeastPeaks;
  }
}

}  // namespace mbica::detail
