#include "stream/postfilter.hpp"

namespace mbica::detail {
namespace {

constexpr int kSlots = 96;        // a frame from each half Wiener window: three seconds
constexpr int kSlotsPerFit = 15;  // in which every band is fitted once
constexpr Wiener::Room kUsualRoom{0.05f, 0};
constexpr double kSmoothingSeconds = 0.04;
constexpr float kMostOfOtherNoise = 4, kLeastGain = 0.2f;
// A source's recent peak against its recent trough. A fan stays under half of the first.
constexpr float kLivelySwell = 12, kWidestSwell = 1000;
constexpr double kSwellSeconds = 2;

}  // namespace

Postfilter::Postfilter(const StreamTiming& timing, StageOutputs parts)
    : kernels_(choose_kernels()),
      sources_(parts.sources),
      kept_(timing.kept),
      hops_per_slot_(std::max(1L, std::lround(kWienerSeconds * timing.sample_rate / kept_))),
      fft_(timing.wiener_length),
      scratch_(fft_.make_scratch()),
      analysis_(lopsided_window(fft_.length(), timing.hop)),
      synthesis_(Eigen::ArrayXf::Zero(fft_.length())),
      wiener_(Wiener::Timing::kLive, fft_.bins(), parts, 1, kUsualRoom, kSlots, 1),
      gate_(timing.sample_rate, fft_.length(), timing.hop, sources_),
      smoothing_(1 - std::exp(-timing.hop / (kSmoothingSeconds * timing.sample_rate))),
      swell_decay_(std::exp(-timing.hop / (kSwellSeconds * timing.sample_rate))),
      floors_(sources_, {fft_.bins(), 1.0 * timing.hop / timing.sample_rate}),
      powers_(fft_.bins(), sources_),
      latest_(fft_.bins(), sources_),
      row_(wiener_.bands() * kLanes),
      part_spectra_(fft_.bins(), parts.sources + parts.leaves_residual),
      source_spectra_(fft_.bins(), sources_),
      frames_(fft_.length(), sources_) {
  synthesis_.tail(kept_) = make_window(Window::kSine, kept_).square() / analysis_.tail(kept_);
  // So that no page is first touched on the audio thread.
  part_spectra_.setZero();
  for (int slot = 0; slot < kSlots; ++slot)
    wiener_.observe(slot, {part_spectra_.data(), fft_.bins()}, 0);
}

void Postfilter::reset() {
  wiener_.reset();
  gate_.reset();
  for (NoiseFloor& floor : floors_) floor.reset();
  powers_.setZero();
  peaks_ = troughs_ = ByOutput::Zero(sources_);
  hops_ = 0;
}

Eigen::Block<Eigen::ArrayXXf> Postfilter::filter(const Eigen::ArrayXXf& parts, float strength,
                                                 const ByOutput& open, bool denoise) {
  const int bins = fft_.bins();
  for (int part = 0; part < parts.cols(); ++part)
    fft_.forward(&parts(0, part), analysis_.data(), &part_spectra_(0, part), scratch_);

  const std::int64_t frames = hops_ / hops_per_slot_;
  const int slot = frames % kSlots, period = kSlotsPerFit * hops_per_slot_;
  const int turn = hops_++ % period;
  wiener_.observe(slot, {part_spectra_.data(), bins}, 0);
  for (int band = turn * wiener_.bands() / period; band < (turn + 1) * wiener_.bands() / period;
       ++band)
    wiener_.fit_band(band, std::min<std::int64_t>(frames + 1, kSlots), 0);
  wiener_.apply(slot, {part_spectra_.data(), bins}, {source_spectra_.data(), bins}, 0);
  if (strength < 1)
    source_spectra_ += (1 - strength) * (part_spectra_.leftCols(sources_) - source_spectra_);
  if (follow_noise() && denoise) take_out_noise();
  gate_.apply(source_spectra_, open, strength);

  frames_.setZero();
  for (int n = 0; n < sources_; ++n)
    fft_.add_inverse(&source_spectra_(0, n), synthesis_.data(), &frames_(0, n), scratch_);
  return frames_.block(fft_.length() - kept_, 0, kept_, sources_);
}

// Returns false for digital silence.
bool Postfilter::follow_noise() {
  const int bins = fft_.bins();
  auto row = row_.head(bins);
  for (int n = 0; n < sources_; ++n) {
    kernels_.spectrum_powers(floats(Frame{&source_spectra_(0, n), bins}), 1, bins, row.data());
    if (const float mean = row.mean(); !(mean > kLeastFramePower && std::isfinite(mean)))
      return false;
    powers_.col(n) += (peaks_[n] > 0 ? smoothing_ : 1) * (row + kLeastPower - powers_.col(n));
    latest_.col(n) = row;
    floors_[n].follow(&powers_(0, n));
    const float level = powers_.col(n).sum();
    peaks_[n] = std::max(level, peaks_[n] * swell_decay_);
    troughs_[n] = troughs_[n] > 0 ? std::min(level, troughs_[n] / swell_decay_) : level;
    troughs_[n] = std::max(troughs_[n], peaks_[n] / kWidestSwell);
  }
  return true;
}

ByOutput Postfilter::liveliness() const {
  return (2 * peaks_ / (troughs_ + kLeastPower) / kLivelySwell - 1).max(0.0f).min(1.0f);
}

// Noise comes from everywhere. A floor that one lively source has alone is its held note.
void Postfilter::take_out_noise() {
  auto row = row_.head(fft_.bins());
  for (int n = 0; n < sources_; ++n) {
    row.setZero();
    for (int other = 0; other < sources_; ++other) {
      if (other != n) row += kMostOfOtherNoise * floors_[other].powers();
    }
    // Under unbroken sound, the floor is no noise: that shows in troughs far below it.
    const float share =
        std::min(1.0f, NoiseFloor::kMeanOverFloor * troughs_[n] / floors_[n].powers().sum());
    row = (1 - NoiseFloor::kMeanOverFloor * row.min(share * floors_[n].powers()) /
                   powers_.col(n).max(latest_.col(n)))
              .max(kLeastGain);
    source_spectra_.col(n) *= liveliness()[n] * row;
  }
}

}  // namespace mbica::detail
