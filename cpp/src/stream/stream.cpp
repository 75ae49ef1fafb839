#include "mbica/stream.hpp"

#include <limits>

#include "base/refusals.hpp"
#include "stream/separator.hpp"

namespace mbica {

using namespace detail;

class Stream::State {
 public:
  State(const StreamTiming& timing, int channel_count, int source_count)
      : channels(channel_count),
        sources(source_count),
        latency(timing.latency),
        separator(timing, channels, sources) {}

  // Takes sample `i` of the block, or silence if there is no block.
  void step(const Input* block, const Output& output, std::size_t i) {
    Separator::Sample sample = Separator::Sample::Zero(channels);
    for (int m = 0; block && m < channels; ++m) sample[m] = (*block)(i, m);
    for (int n = 0; n < sources; ++n) output(i, n) = separator.output(n);
    separator.push(sample, block != nullptr);
  }

  const int channels, sources, latency;
  Separator separator;
};

Stream::Stream(int sample_rate, int channels, std::optional<int> n_sources, double latency_s,
               bool denoise) {
  check_sample_rate(sample_rate);
  check_range("{channels}", channels, 2, kMaxStreamChannels);
  const int sources = n_sources.value_or(channels);
  check_range("{n_sources}", sources, 1, kMaxStreamSources);
  state_ =
      std::make_unique<State>(StreamTiming(sample_rate, channels, latency_s), channels, sources);
  set_denoise(denoise);
}

Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

int Stream::channels() const noexcept { return state_->channels; }
int Stream::n_sources() const noexcept { return state_->sources; }
int Stream::latency() const noexcept { return state_->latency; }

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
  state_->separator.forget_samples();
  return true;
}

void Stream::reset() noexcept { state_->separator.reset(); }

bool Stream::active(int source) const noexcept {
  return 0 <= source && source < n_sources() && state_->separator.is_active(source);
}

float Stream::delay_s(int source, int channel) const noexcept {
  if (source < 0 || source >= n_sources() || channel < 0 || channel >= channels())
    return std::numeric_limits<float>::quiet_NaN();
  return state_->separator.delay_s(source, channel);
}

void Stream::set_denoise(bool denoise) noexcept { state_->separator.denoise = denoise; }
void Stream::set_hold(bool hold) noexcept { state_->separator.held = hold; }

}  // namespace mbica
