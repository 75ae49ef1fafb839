#include "stream/crowd_filter.hpp"

#include <cmath>

#include "input/restoration.hpp"

namespace mbica::detail {

CrowdFilter::CrowdFilter(const StreamTiming& timing, int channels, int sources)
    : timing_(timing),
      channels_(channels),
      sources_(sources),
      convolver_(timing, channels, sources),
      tracker_(timing, channels, sources, convolver_),
      postfilter_(timing, {sources, sources < channels}),
      linear_(timing.wiener_length, sources),
      sine_(make_window(Window::kSine, timing.kept)),
      parts_(timing.wiener_length, sources + (sources < channels)),
      pending_(timing.kept, sources),
      finished_(timing.hop, sources) {
  reset();
}

void CrowdFilter::reset() {
  forget_samples();
  tracker_.reset();
  postfilter_.reset();
  sharing_ = 1;
}

void CrowdFilter::forget_samples() {
  linear_.clear();
  convolver_.forget_samples();
  pending_.setZero();
  powers_.setZero(sources_);
}

const Eigen::ArrayXXf& CrowdFilter::filter(const Hearing& input, const ByOutput& speaking,
                                           bool denoise) {
  pending_.topRows(timing_.hop) = pending_.bottomRows(timing_.hop);
  pending_.bottomRows(timing_.hop).setZero();
  tracker_.set_everybody_speaks(speaking.maxCoeff() > 0.5f);
  follow_microphones(input.meters);
  add_within_bound(postfilter_.filter(linear_parts(input.centred), sharing_, speaking, denoise),
                   input, denoise);
  return finished_ = pending_.topRows(timing_.hop);
}

void CrowdFilter::follow_microphones(const Meters& meters) {
  Placement& placement = tracker_.targets().placement();
  placement.set_first_microphone(meters.first_live_microphone());
  placement.fade();
  bool shared = true;
  for (int n = 0; n < sources_; ++n) shared &= placement.microphone(n) == placement.microphone(0);
  sharing_ = approach(sharing_, shared, timing_.fade_hops);
}

// At one microphone, the parts add up to its sound: the last takes what the filters leave.
const Eigen::ArrayXXf& CrowdFilter::linear_parts(const SampleRing& centred) {
  const Eigen::ArrayXXf& microphones = tracker_.targets().placement().weights();
  linear_.push(convolver_.filter(centred));
  const auto filtered = linear_.last(timing_.wiener_length);
  const auto heard = centred.last(timing_.wiener_length, timing_.lookahead);
  auto last = parts_.col(parts_.cols() - 1);
  last.setZero();
  parts_.leftCols(sources_) = filtered;
  for (int n = 0; n < sources_; ++n) last -= sharing_ * filtered.col(n);
  for (int m = 0; m < channels_; ++m) {
    if (const float weight = microphones.row(m).mean()) last += sharing_ * weight * heard.col(m);
  }
  return parts_;
}

// Filters that were learnt from other sound can have any gain. Where they show it, the outputs
// fall back towards equal shares, and the further the wilder they are.
void CrowdFilter::add_within_bound(Eigen::Block<Eigen::ArrayXXf> frames, const Hearing& input,
                                   bool denoise) {
  const Eigen::ArrayXXf& microphones = tracker_.targets().placement().weights();
  const auto centred = input.centred.last(timing_.kept, timing_.lookahead),
             whole = denoise ? centred : input.raw.last(timing_.kept, timing_.lookahead);
  for (int n = 0; n < sources_; ++n) {
    const float power = frames.col(n).square().mean();
    powers_[n] = std::isfinite(power) ? power : 0;
    for (int m = 0; m < channels_; ++m) {
      if (microphones(m, n) == 0) continue;
      const auto share = microphones(m, n) / sources_ * sine_.square();
      frames.col(n) -= share * centred.col(m);
      pending_.col(n) += share * whole.col(m);
    }
  }
  // Two sine windows add up to at most the root of two.
  const float allowed =
      (kLargestGain - 1.0f / sources_) / std::sqrt(2.0f) * input.meters.recent_peak();
  const float excess = (frames.colwise() / sine_).abs().maxCoeff<Eigen::PropagateNaN>();
  if (excess <= allowed) {
    pending_ += frames;
  } else if (std::isfinite(excess)) {
    pending_ += frames * std::pow(allowed / excess, 2.0f);
  }
}

}  // namespace mbica::detail
