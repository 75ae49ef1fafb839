// A stream filters in time with the tracker's latest filters, and runs the Wiener stage on that.
#include "mbica/stream.hpp"

#include <cmath>

#include "base/refusals.hpp"
#include "input/restoration.hpp"
#include "stream/meters.hpp"
#include "stream/postfilter.hpp"
#include "stream/tracker.hpp"

namespace mbica {
namespace {

using namespace detail;

constexpr float kLargestSample = 1e10f;  // beyond this, powers would overflow
constexpr float kLeastOffset = 1e-20f;   // or it would decay into slow, subnormal numbers
constexpr double kOffsetSeconds = 0.1;

using Sample = Eigen::Array<float, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kMaxStreamChannels>;

float approach(float value, bool one, int hops) {
  return std::clamp(value + (one ? 1.0f : -1.0f) / hops, 0.0f, 1.0f);
}

}  // namespace

class Stream::State {
 public:
  State(const StreamTiming& stream_timing, int channel_count, int source_count)
      : timing(stream_timing),
        channels(channel_count),
        sources(source_count),
        offset_rate_(1 / (kOffsetSeconds * timing.sample_rate)),
        meters_(timing, channels),
        convolver_(timing, channels, sources),
        tracker_(timing, channels, sources, convolver_),
        postfilter_(timing, {sources, sources < channels}),
        raw_(timing.latency, channels),
        centred_(tracker_.span(), channels),
        linear_(timing.wiener_length, sources),
        sine_(make_window(Window::kSine, timing.kept)),
        parts_(timing.wiener_length, sources + (sources < channels)),
        pending_(timing.kept, sources),
        microphones_(channels, sources) {
    reset();
  }

  void reset() {
    forget_samples();
    meters_.reset();
    tracker_.reset();
    postfilter_.reset();
    microphones_.setZero().row(0).setOnes();
    sharing_ = 1;
  }

  void forget_samples() {
    for (SampleRing* ring : {&raw_, &centred_, &linear_}) ring->clear();
    convolver_.forget_samples();
    offsets_.setZero(channels);
    pending_.setZero();
    filled_ = 0;
    lead_in_ = timing.latency;
  }

  // Takes sample `i` of the block, or silence if there is no block.
  void step(const Input* block, const Output& output, std::size_t i) {
    Sample sample = Sample::Zero(channels);
    for (int m = 0; block && m < channels; ++m) sample[m] = (*block)(i, m);
    if (!(sample.abs() <= kLargestSample).all()) sample.setZero();
    raw_.push(sample);
    offsets_ += offset_rate_ * (sample - offsets_);
    centred_.push(sample -= offsets_);
    if (block) tracker_.tick(centred_);

    for (int n = 0; n < sources; ++n) output(i, n) = lead_in_ > 0 ? 0 : pending_(filled_, n);
    lead_in_ -= lead_in_ > 0;
    if (++filled_ < timing.hop) return;
    filled_ = 0;
    pending_.topRows(timing.hop) = pending_.bottomRows(timing.hop);
    pending_.bottomRows(timing.hop).setZero();
    offsets_ = (offsets_.abs() < kLeastOffset).select(0, offsets_);
    follow_microphones();
    add_within_bound(postfilter_.filter(linear_parts(), sharing_));
  }

  const StreamTiming timing;
  const int channels, sources;

 private:
  void follow_microphones() {
    Targets& targets = tracker_.targets();
    meters_.measure(raw_.last(timing.hop));
    targets.set_first_microphone(meters_.first_live_microphone());
    bool shared = true;
    for (int n = 0; n < sources; ++n) {
      for (int m = 0; m < channels; ++m)
        microphones_(m, n) =
            approach(microphones_(m, n), m == targets.microphone(n), timing.fade_hops);
      microphones_.col(n) /= microphones_.col(n).sum();
      shared = shared && targets.microphone(n) == targets.microphone(0);
    }
    sharing_ = approach(sharing_, shared, timing.fade_hops);
  }

  // At one microphone, the parts add up to its sound: the last takes what the filters leave.
  const Eigen::ArrayXXf& linear_parts() {
    linear_.push(convolver_.filter(centred_));
    const auto filtered = linear_.last(timing.wiener_length);
    const auto heard = centred_.last(timing.wiener_length, timing.lookahead);
    auto last = parts_.col(parts_.cols() - 1);
    last.setZero();
    parts_.leftCols(sources) = filtered;
    for (int n = 0; n < sources; ++n) last -= sharing_ * filtered.col(n);
    for (int m = 0; m < channels; ++m) last += sharing_ * microphones_.row(m).mean() * heard.col(m);
    return parts_;
  }

  // Filters that were learnt from other sound can have any gain. Where they show it, the outputs
  // fall back towards equal shares, and the further the wilder they are.
  void add_within_bound(Eigen::Block<Eigen::ArrayXXf> frames) {
    const auto raw = raw_.last(timing.kept, timing.lookahead),
               centred = centred_.last(timing.kept, timing.lookahead);
    for (int n = 0; n < sources; ++n) {
      for (int m = 0; m < channels; ++m) {
        if (microphones_(m, n) == 0) continue;
        const auto share = microphones_(m, n) / sources * sine_.square();
        frames.col(n) -= share * centred.col(m);
        pending_.col(n) += share * raw.col(m);
      }
    }
    // Two sine windows add up to at most the root of two.
    const float allowed = (kLargestGain - 1.0f / sources) / std::sqrt(2.0f) * meters_.recent_peak();
    const float excess = (frames.colwise() / sine_).abs().maxCoeff<Eigen::PropagateNaN>();
    if (excess <= allowed) {
      pending_ += frames;
    } else if (std::isfinite(excess)) {
      pending_ += frames * std::pow(allowed / excess, 2.0f);
    }
  }

  const float offset_rate_;
  Meters meters_;
  Convolver convolver_;
  Tracker tracker_;
  Postfilter postfilter_;
  SampleRing raw_, centred_, linear_;
  const Eigen::ArrayXf sine_;
  Eigen::ArrayXXf parts_;
  Eigen::ArrayXXf pending_;      // output; its first hop is complete
  Eigen::ArrayXXf microphones_;  // (channels x sources): ones and zeros, except during a fade
  float sharing_;                // one while all outputs are at the same microphone
  Sample offsets_;
  int filled_, lead_in_;
};

Stream::Stream(int sample_rate, int channels, std::optional<int> n_sources, double latency_s) {
  check_sample_rate(sample_rate);
  check_range("{channels}", channels, 2, kMaxStreamChannels);
  state_ = std::make_unique<State>(StreamTiming(sample_rate, latency_s), channels,
                                   one_per_channel_unless(n_sources, channels, kMaxStreamSources));
}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

int Stream::channels() const noexcept { return state_->channels; }
int Stream::n_sources() const noexcept { return state_->sources; }
int Stream::latency() const noexcept { return state_->timing.latency; }

bool Stream::process(Input block, Output sources) noexcept {
  if (block.channels() != channels() || sources.channels() != n_sources()) return false;
  if (block.samples() != sources.samples()) return false;
  if (block.samples() > 0 && (block.is_null() || sources.is_null())) return false;
  for (std::size_t i = 0; i < block.samples(); ++i) state_->step(&block, sources, i);
  return true;
}

bool Stream::flush(Output sources) noexcept {
  if (sources.channels() != n_sources() || sources.is_null()) return false;
  if (sources.samples() != static_cast<std::size_t>(latency())) return false;
  for (std::size_t i = 0; i < sources.samples(); ++i) state_->step(nullptr, sources, i);
  state_->forget_samples();
  return true;
}

void Stream::reset() noexcept { state_->reset(); }

}  // namespace mbica
