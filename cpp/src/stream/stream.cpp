// A stream filters with a window several times as long as its latency. Each hop, it filters the
// latest long frame, and keeps only a short piece near the end: the filters may reach far into the
// past, and need look only a little ahead. That piece is a frame of the Wiener stage.
#include "mbica/stream.hpp"

#include <cmath>

#include "base/refusals.hpp"
#include "input/restoration.hpp"
#include "methods/wiener.hpp"
#include "stream/tracker.hpp"

namespace mbica {
namespace {

using namespace detail;

constexpr double kLatencySeconds = 0.128;
constexpr double kFilterSeconds = 0.384;
constexpr int kHopsPerFrame = 3;         // between the frames that are remembered
constexpr int kWienerMemory = 96;        // such frames: three seconds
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
        long_length_(fft_length(kFilterSeconds * sample_rate)),
        short_length_(fft_length(kWienerSeconds * sample_rate)),
        hop_(short_length_ / 2),
        long_fft_(long_length_),
        short_fft_(short_length_),
        scratch_(long_fft_.make_scratch()),
        short_scratch_(short_fft_.make_scratch()),
        long_window_(lopsided_window(long_length_, short_length_, latency - short_length_)),
        short_window_(make_window(Window::kSine, short_length_)),
        flat_window_(Eigen::ArrayXf::Ones(long_length_)),
        long_frame_(long_length_),
        frames_(short_length_, sources),
        tracker_(sample_rate, channels, sources, long_length_, kHopsPerFrame * hop_),
        wiener_(Wiener::Timing::kLive, short_fft_.bins(), {sources, sources < channels}, 1,
                {0.05f, 0}, kWienerMemory, 1),
        recent_(long_length_, channels),
        pending_(short_length_, sources),
        long_spectra_(long_fft_.bins(), channels + 1),
        part_spectra_(short_fft_.bins(), parts_),
        source_spectra_(short_fft_.bins(), sources) {
    reset();
  }

  void reset() {
    forget_samples();
    tracker_.reset();
    wiener_.reset();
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
      long_frame_ = recent_.col(m) - recent_.col(m).mean();
      long_fft_.forward(long_frame_.data(), long_window_.data(), &long_spectra_(0, m), scratch_);
    }
    const float offset_share = recent_.col(0).mean() / sources;
    auto image = long_spectra_.col(channels);
    const auto transform_part = [&](const auto& frame, int part) {
      short_fft_.forward(kept_piece(frame).data(), short_window_.data(), &part_spectra_(0, part),
                         short_scratch_);
    };
    for (int part = 0; part < parts_ - 1; ++part) {
      image.setZero();
      for (int m = 0; m < channels; ++m) image += tracker_.filter(part, m) * long_spectra_.col(m);
      long_frame_.setConstant(offset_share);
      long_fft_.add_inverse(image.data(), flat_window_.data(), long_frame_.data(), scratch_);
      transform_part(long_frame_, part);
    }
    transform_part(recent_.col(0), parts_ - 1);
    for (int part = 0; part < parts_ - 1; ++part)
      part_spectra_.col(parts_ - 1) -= part_spectra_.col(part);
  }

  void add_wiener_frame() {
    const int bins = short_fft_.bins();
    const int slot = wiener_frames_++ % kWienerMemory;
    wiener_.observe(slot, {part_spectra_.data(), bins}, 0);
    for (int band = wiener_frames_ % 15; band < wiener_.bands(); band += 15)
      wiener_.fit_band(band, std::min<std::int64_t>(wiener_frames_, kWienerMemory), 0);
    wiener_.apply(slot, {part_spectra_.data(), bins}, {source_spectra_.data(), bins}, 0);

    auto last = frames_.setZero().col(sources - 1);
    last = short_window_.square() * kept_piece(recent_.col(0));
    for (int n = 0; n < sources - 1; ++n) {
      short_fft_.add_inverse(&source_spectra_(0, n), short_window_.data(), &frames_(0, n),
                             short_scratch_);
      last -= frames_.col(n);
    }
    add_within_bound();
  }

  // Filters that were learnt from other sound can have any gain. Where they show it, the outputs
  // fall back towards equal shares, and the further the wilder they are.
  void add_within_bound() {
    const auto share = short_window_.square() * kept_piece(recent_.col(0)) / sources;
    const float peak = recent_.col(0).tail(2 * latency).abs().maxCoeff();
    // Two sine windows add up to at most the root of two.
    const float allowed = (kLargestGain / std::sqrt(2.0f) - 1.0f / sources) * peak;
    for (auto frame : frames_.colwise()) frame -= share;
    const float excess = (frames_.colwise() / short_window_).abs().maxCoeff<Eigen::PropagateNaN>();
    for (auto frame : pending_.colwise()) frame += share;
    if (excess <= allowed) {
      pending_ += frames_;
    } else if (std::isfinite(excess)) {
      pending_ += frames_ * std::pow(allowed / excess, 2.0f);
    }
  }

  const int parts_, long_length_, short_length_, hop_;
  Fft long_fft_, short_fft_;
  Fft::Scratch scratch_, short_scratch_;
  const Eigen::ArrayXf long_window_, short_window_, flat_window_;
  Eigen::ArrayXf long_frame_;
  Eigen::ArrayXXf frames_;
  Tracker tracker_;
  Wiener wiener_;
  Eigen::ArrayXXf recent_;   // input; its last hop is being filled
  Eigen::ArrayXXf pending_;  // output; its first hop is complete
  Eigen::ArrayXXcf long_spectra_, part_spectra_, source_spectra_;
  int filled_, lead_in_;
  std::int64_t hops_, wiener_frames_;
};

Stream::Stream(int sample_rate, int channels, std::optional<int> n_sources) {
  check_sample_rate(sample_rate);
  check_range("{channels}", channels, 2, kMaxStreamChannels);
  state_ = std::make_unique<State>(sample_rate, channels,
                                   one_per_channel_unless(n_sources, channels, kMaxStreamSources));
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
