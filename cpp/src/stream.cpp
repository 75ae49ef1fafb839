// A stream filters with a window several times as long as its latency. Each hop, it filters the
// latest long frame, and keeps only a short piece near the end: the filters may reach far into the
// past, and need look only a little ahead. That piece is a frame of the Wiener stage.
#include "mbica/stream.hpp"

#include <cmath>

#include "checks.hpp"
#include "plan.hpp"
#include "tracker.hpp"
#include "wiener.hpp"

namespace mbica {
namespace {

using namespace detail;

constexpr double kLatencySeconds = 0.128;
constexpr double kFilterSeconds = 0.384;
constexpr int kHopsPerFrame = 3;   // between the frames that are remembered
constexpr int kWienerMemory = 32;  // such frames: three seconds
constexpr int kFramesPerWienerFit = 5;
constexpr float kLargestSample = 1e10f;  // beyond this, powers would overflow

// Rises over the past, is flat over the piece that is kept, and falls over the look-ahead.
Eigen::ArrayXf lopsided_window(int length, int kept, int lookahead) {
  const int past = length - kept - lookahead;
  Eigen::ArrayXf window = Eigen::ArrayXf::Ones(length);
  window.head(past) = make_window(Window::kSine, 2 * past).head(past);
  window.tail(lookahead) = make_window(Window::kSine, 2 * lookahead).tail(lookahead);
  return window;
}

void shift_up(Eigen::ArrayXXf& columns, int rows) {
  for (auto column : columns.colwise()) {
    std::copy(column.data() + rows, column.data() + column.size(), column.data());
    column.tail(rows).setZero();
  }
}

}  // namespace

class Stream::State {
 public:
  State(int sample_rate, int channel_count, int source_count)
      : channels(channel_count),
        sources(source_count),
        latency(static_cast<int>(kLatencySeconds * sample_rate)),
        parts_(sources + (sources < channels)),
        long_length_(fast_length(kFilterSeconds * sample_rate)),
        short_length_(fast_length(kWienerSeconds * sample_rate)),
        hop_(short_length_ / 2),
        long_fft_(long_length_),
        short_fft_(short_length_),
        long_window_(lopsided_window(long_length_, short_length_, latency - short_length_)),
        short_window_(make_window(Window::kSine, short_length_)),
        tracker_(sample_rate, channels, sources, long_length_, kHopsPerFrame * hop_),
        wiener_(short_fft_.bins(), parts_, sources, 1, kWienerMemory),
        wiener_scratch_(wiener_.make_scratch()),
        recent_(long_length_, channels),
        pending_(short_length_, sources),
        long_spectra_(long_fft_.bins(), channels + 1),
        part_spectra_(short_fft_.bins(), 2 * parts_),
        source_spectra_(short_fft_.bins(), sources - 1) {
    reset();
  }

  void reset() {
    forget_samples();
    tracker_.reset();
    wiener_.learn(0);
    hops_ = wiener_frames_ = 0;
  }

  void forget_samples() {
    recent_.setZero();
    pending_.setZero();
    filled_ = 0;
    lead_in_ = latency;
  }

  // Takes sample `i` of the block, or silence if there is no block.
  void step(const Input* block, const Output& output, std::size_t i) {
    if (block) {
      auto sample = recent_.row(long_length_ - hop_ + filled_);
      for (int m = 0; m < channels; ++m) sample[m] = (*block)(i, m);
      if (!(sample.abs() <= kLargestSample).all()) sample.setZero();
      tracker_.tick();
    }
    for (int n = 0; n < sources; ++n) output(i, n) = lead_in_ > 0 ? 0 : pending_(filled_, n);
    lead_in_ -= lead_in_ > 0;
    if (++filled_ < hop_) return;

    if (block && ++hops_ % kHopsPerFrame == 0) tracker_.observe(recent_);
    shift_up(pending_, hop_);
    filter_linearly();
    add_wiener_frame();
    shift_up(recent_, hop_);
    filled_ = 0;
  }

  const int channels, sources, latency;

 private:
  template <class Frame>
  auto kept_piece(const Frame& frame) const {
    return frame.segment(long_length_ - latency, short_length_);
  }

  void filter_linearly() {
    for (int m = 0; m < channels; ++m) {
      long_fft_.samples = long_window_ * (recent_.col(m) - recent_.col(m).mean());
      long_fft_.forward(&long_spectra_(0, m));
    }
    const float offset_share = recent_.col(0).mean() / sources;
    auto image = long_spectra_.col(channels);
    for (int part = 0; part < parts_ - 1; ++part) {
      image.setZero();
      for (int m = 0; m < channels; ++m) image += tracker_.filter(part, m) * long_spectra_.col(m);
      long_fft_.inverse(image.data());
      short_fft_.samples = short_window_ * (kept_piece(long_fft_.samples) + offset_share);
      short_fft_.forward(&part_spectra_(0, part));
    }
    short_fft_.samples = short_window_ * kept_piece(recent_.col(0));
    short_fft_.forward(&part_spectra_(0, parts_ - 1));
  }

  void add_wiener_frame() {
    const int bins = short_fft_.bins();
    // Not in the hop in which the tracker takes its frame, so that no call does both.
    if (hops_ % kHopsPerFrame == 1 && (short_fft_.samples != 0).any()) {
      part_spectra_.rightCols(parts_) = part_spectra_.leftCols(parts_);  // a use overwrites a part
      wiener_.remember({&part_spectra_(0, parts_), bins}, wiener_frames_ % kWienerMemory);
      if (++wiener_frames_ % kFramesPerWienerFit == 0) {
        wiener_.learn(static_cast<int>(std::min<std::int64_t>(wiener_frames_, kWienerMemory)));
      }
    }
    wiener_.filter({part_spectra_.data(), bins}, {source_spectra_.data(), bins}, wiener_scratch_);

    auto last = pending_.col(sources - 1);
    last += short_window_ * short_fft_.samples;  // the mixture, still there
    for (int n = 0; n < sources - 1; ++n) {
      short_fft_.inverse(&source_spectra_(0, n));
      pending_.col(n) += short_window_ * short_fft_.samples;
      last -= short_window_ * short_fft_.samples;
    }
  }

  const int parts_, long_length_, short_length_, hop_;
  Fft long_fft_, short_fft_;
  const Eigen::ArrayXf long_window_, short_window_;
  Tracker tracker_;
  Wiener wiener_;
  Buffer<float> wiener_scratch_;
  Eigen::ArrayXXf recent_;   // input; its last hop is being filled
  Eigen::ArrayXXf pending_;  // output; its first hop is complete
  Eigen::ArrayXXcf long_spectra_, part_spectra_, source_spectra_;
  int filled_, lead_in_;
  std::int64_t hops_, wiener_frames_;
};

Stream::Stream(int sample_rate, int channels, std::optional<int> n_sources) {
  check_sample_rate(sample_rate);
  check_range("channels", channels, 2, kMaxStreamChannels);
  state_ = std::make_unique<State>(sample_rate, channels,
                                   count_sources(n_sources, channels, kMaxStreamSources));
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
  state_->forget_samples();
  return true;
}

void Stream::reset() noexcept { state_->reset(); }

}  // namespace mbica
