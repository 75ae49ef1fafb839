#include "stream/tracker.hpp"

#include <utility>

#include "dsp/framing.hpp"

namespace mbica::detail {
namespace {

constexpr int kLeastFramesPerSource = 3;
constexpr int kRatedTiles = 64;
constexpr double kRatedHz = 5000;

// A cycle's work grows with the rate and the sources. A longer one keeps the load in bounds.
int frames_per_cycle(int sample_rate, int sources) {
  constexpr int kLeast = 4, kMost = 12, kHzPerFrame = 16000;
  return std::clamp(ceil_div(sources * sample_rate, kHzPerFrame), kLeast, kMost);
}

}  // namespace

Tracker::Tracker(const StreamTiming& timing, int channels, int sources, Convolver& convolver)
    : channels_(channels),
      sources_(sources),
      frame_hop_(timing.ica_length / 4),
      cycle_frames_(frames_per_cycle(timing.sample_rate, sources)),
      cycle_samples_(cycle_frames_ * frame_hop_),
      fft_(timing.ica_length),
      scratch_(fft_.make_scratch()),
      window_(make_window(Window::kSine, fft_.length())),
      history_(channels, sources, fft_.bins()),
      ica_({History::capacity(sources), fft_.bins(), channels, sources},
           static_cast<float>(timing.sample_rate) / fft_.length(), select_bins(0, 1), 1),
      targets_(channels, sources, fft_.bins()),
      fit_(timing, channels, sources),
      convolver_(convolver),
      slots_(cycle_frames_) {
  append_intake();
  steps_.insert(steps_.end(), ica_.steps().begin(), ica_.steps().end());
  const int tiles = Tiling(fft_.bins()).tiles();
  const int lanes =
      std::min(kLanes, static_cast<int>(2 * kLanes * kRatedHz / timing.sample_rate) + 1);
  steps_.push_back({kRatedTiles, [this, tiles](int job, int) {
                      history_.add_powers(ica_.measure_powers(job * tiles / kRatedTiles));
                    }});
  steps_.push_back({1, [this, lanes](int, int) { history_.choose_keepsakes(lanes); }});
  lone_talker_.append_steps(ica_.matrices(), steps_);
  targets_.append_steps(ica_.matrices(), steps_);
  fit_.append_steps(ica_.matrices(), targets_.filters(), steps_);
  steps_.push_back({sources * channels, [this](int job, int) { prepare_filter(job); }});
  steps_.push_back({1, [this](int, int) { convolver_.change(); }});
  for (const Step& step : steps_) jobs_ += step.jobs;
  reset();
}

void Tracker::append_intake() {
  // With a microphone to spare, the others can carry on, but not from frames that still have it.
  steps_.push_back({1, [this](int, int) {
                      const int before =
                          std::exchange(first_microphone_, targets_.first_microphone());
                      if (first_microphone_ != before && channels_ > sources_) history_.reset();
                    }});
  steps_.push_back({cycle_frames_, [this](int number, int) {
                      slots_[number] = history_.admit(frame(number).abs().maxCoeff());
                    }});
  steps_.push_back({cycle_frames_ * channels_, [this](int job, int) {
                      const int number = job / channels_, m = job % channels_;
                      if (!slots_[number]) return;
                      fft_.forward(frame(number).col(m).data(), window_.data(),
                                   history_.spectrum(*slots_[number], m), scratch_);
                    }});
  steps_.push_back({1, [this](int, int) {
                      resting_ =
                          std::count(slots_.begin(), slots_.end(), std::nullopt) == cycle_frames_ ||
                          history_.frames() < kLeastFramesPerSource * sources_;
                      ica_.load(history_.spectra());
                    }});
}

void Tracker::prepare_filter(int number) {
  convolver_.prepare(number, fit_.filters().col(number).data());
}

void Tracker::reset() {
  history_.reset();
  targets_.reset();
  fit_.reset();
  for (int number = 0; number < sources_ * channels_; ++number) prepare_filter(number);
  convolver_.change(/*at_once=*/true);
  elapsed_ = first_microphone_ = 0;
  resting_ = true;
}

void Tracker::tick(const SampleRing& input) {
  input_ = &input;
  for (++elapsed_; !resting_ && (jobs_done_ + std::int64_t{1}) * cycle_samples_ <= jobs_ * elapsed_;
       ++jobs_done_) {
    while (job_ == steps_[step_].jobs) job_ = 0, ++step_;
    steps_[step_].run(job_++, 0);
  }
  if (elapsed_ < cycle_samples_) return;
  elapsed_ = jobs_done_ = step_ = job_ = 0;
  resting_ = false;
}

}  // namespace mbica::detail
