#include "stream/postfilter.hpp"

namespace mbica::detail {
namespace {

constexpr int kSlots = 96;        // a frame from each half Wiener window: three seconds
constexpr int kSlotsPerFit = 15;  // in which every band is fitted once
constexpr Wiener::Room kUsualRoom{0.05f, 0};

}  // namespace

Postfilter::Postfilter(const StreamTiming& timing, StageOutputs parts)
    : sources_(parts.sources),
      kept_(timing.kept),
      hops_per_slot_(std::max(1L, std::lround(kWienerSeconds * timing.sample_rate / kept_))),
      fft_(timing.wiener_length),
      scratch_(fft_.make_scratch()),
      analysis_(fft_.length()),
      synthesis_(Eigen::ArrayXf::Zero(fft_.length())),
      wiener_(Wiener::Timing::kLive, fft_.bins(), parts, 1, kUsualRoom, kSlots, 1),
      gate_(timing.sample_rate, fft_.length(), timing.hop, sources_, 1, 1),
      part_spectra_(fft_.bins(), parts.sources + parts.leaves_residual),
      source_spectra_(fft_.bins(), sources_),
      frames_(fft_.length(), sources_) {
  const int rise = fft_.length() - timing.hop;
  const Eigen::ArrayXf sine = make_window(Window::kSine, kept_);
  analysis_ << make_window(Window::kSine, 2 * rise).head(rise), sine.tail(timing.hop);
  synthesis_.tail(kept_) = sine.square() / analysis_.tail(kept_);
}

void Postfilter::reset() {
  wiener_.reset();
  gate_.reset();
  hops_ = 0;
}

Eigen::Block<Eigen::ArrayXXf> Postfilter::filter(const Eigen::ArrayXXf& parts, float strength) {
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
  gate_.observe(0, {source_spectra_.data(), bins}, 0);
  gate_.follow(0, strength);
  gate_.apply(0, {source_spectra_.data(), bins}, {source_spectra_.data(), bins}, 0);

  frames_.setZero();
  for (int n = 0; n < sources_; ++n)
    fft_.add_inverse(&source_spectra_(0, n), synthesis_.data(), &frames_(0, n), scratch_);
  return frames_.block(fft_.length() - kept_, 0, kept_, sources_);
}

}  // namespace mbica::detail
