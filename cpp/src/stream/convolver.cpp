#include "stream/convolver.hpp"

#include "bins/bin_matrices.hpp"

namespace mbica::detail {

Convolver::Convolver(const StreamTiming& timing, int channels, int sources)
    : kernels_(choose_kernels()),
      channels_(channels),
      sources_(sources),
      hop_(timing.hop),
      pieces_(timing.taps / hop_),
      fade_hops_(timing.fade_hops),
      fft_(fft_length(2 * hop_)),
      scratch_(fft_.make_scratch()),
      bands_(ceil_div(fft_.bins(), kLanes)),
      flat_(Eigen::ArrayXf::Ones(span())),
      frame_(span()),
      ramp_(Eigen::ArrayXf::LinSpaced(hop_, 1.0f / hop_, 1)),
      spectra_(Eigen::ArrayXXcf::Zero(bands_ * kLanes, sources)),
      past_(bands_, 4 * pieces_ * channels),
      former_(bands_, 2 * sources * pieces_ * channels),
      present_(bands_, former_.length()),
      next_(bands_, former_.length()),
      outputs_(hop_, sources),
      former_outputs_(hop_, sources) {
  for (Rows<Lanes>* rows : {&past_, &former_, &present_, &next_})
    std::fill(rows->begin(), rows->end(), Lanes{});
}

void Convolver::forget_samples() { std::fill(past_.begin(), past_.end(), Lanes{}); }

// The first of the spectra becomes one complex entry of every band.
void Convolver::spread(Rows<Lanes>& rows, int entry) const {
  kernels_.split_bands({reinterpret_cast<const float*>(spectra_.data()), 0}, 1, bands_ * kLanes,
                       rows.length(), rows[0] + 2 * entry);
}

void Convolver::prepare(int number, const float* taps) {
  frame_.setZero();
  for (int piece = 0; piece < pieces_; ++piece) {
    frame_.head(hop_) = Eigen::ArrayXf::Map(taps + piece * hop_, hop_);
    fft_.forward(frame_.data(), flat_.data(), spectra_.data(), scratch_);
    spread(next_, (number / channels_ * pieces_ + piece) * channels_ + number % channels_);
  }
}

void Convolver::change(bool at_once) {
  std::swap(former_, present_);
  std::swap(present_, next_);
  faded_hops_ = at_once ? fade_hops_ : 0;
}

void Convolver::apply(const Rows<Lanes>& filters, Eigen::ArrayXXf& outputs) {
  for (int band = 0; band < bands_; ++band) {
    Lanes sums[2 * kMaxStreamSources];
    kernels_.multiply(filters[band], past_[band] + 2 * newest_ * channels_, sources_,
                      pieces_ * channels_, 1, sums);
    for (int n = 0; n < sources_; ++n) {
      for (int lane = 0; lane < kLanes; ++lane)
        spectra_(band * kLanes + lane, n) = complex_at(sums, n, lane);
    }
  }
  for (int n = 0; n < sources_; ++n) {
    fft_.add_inverse(&spectra_(0, n), flat_.data(), frame_.setZero().data(), scratch_);
    outputs.col(n) = frame_.tail(hop_);
  }
}

const Eigen::ArrayXXf& Convolver::filter(const SampleRing& input) {
  newest_ = (newest_ + pieces_ - 1) % pieces_;
  for (int m = 0; m < channels_; ++m) {
    fft_.forward(input.last(span()).col(m).data(), flat_.data(), spectra_.data(), scratch_);
    for (const int piece : {newest_, newest_ + pieces_}) spread(past_, piece * channels_ + m);
  }
  apply(present_, outputs_);
  if (faded_hops_ < fade_hops_) {
    apply(former_, former_outputs_);
    for (int n = 0; n < sources_; ++n) {
      outputs_.col(n) +=
          (1 - (faded_hops_ + ramp_) / fade_hops_) * (former_outputs_.col(n) - outputs_.col(n));
    }
    ++faded_hops_;
  }
  return outputs_;
}

}  // namespace mbica::detail
