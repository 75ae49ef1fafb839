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
  constexpr int kLeastInCycle = 4, kMostInCycle = 12, kHzPerFrame = 8000;
  return std::clamp(ceil_div((sources + 2) * sample_rate, 2 * kHzPerFrame), kLeastInCycle,
                    kMostInCycle);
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
      targets_(channels, sources, fft_.bins(), timing.fade_hops),
      fit_(timing, channels, sources),
      convolver_(convolver),
      schedule_(make_steps(timing.sample_rate), cycle_samples_, cycle_samples_),
      slots_(cycle_frames_) {
  // A run on a full history of silence, so that no page is first touched on the audio thread.
  while (history_.frames() < History::capacity(sources)) history_.admit(1);
  ica_.load(history_.spectra());
  for (const Step& step : ica_.steps()) {
    for (int job = 0; job < step.jobs; ++job) step.run(job, 0);
  }
  reset();
}

std::vector<Step> Tracker::make_steps(int sample_rate) {
  std::vector<Step> steps;
  append_intake(steps);
  steps.insert(steps.end(), ica_.steps().begin(), ica_.steps().end());
  const int tiles = Tiling(fft_.bins()).tiles();
  const int lanes = std::min(kLanes, static_cast<int>(2 * kLanes * kRatedHz / sample_rate) + 1);
  steps.push_back({kRatedTiles, [this, tiles](int job, int) {
                     history_.add_powers(ica_.measure_powers(job * tiles / kRatedTiles));
                   }});
  steps.push_back({1, [this, lanes](int, int) {
                     history_.choose_keepsakes(lanes);
                     if (everybody_speaks_) history_.drop_keepsakes();
                   }});
  lone_talker_.append_steps(ica_.matrices(), steps);
  targets_.append_steps(ica_.matrices(), steps);
  fit_.append_steps(ica_.matrices(), targets_.filters(), steps);
  steps.push_back({sources_ * channels_, [this](int job, int) { prepare_filter(job); }});
  steps.push_back({1, [this](int, int) { convolver_.change(); }});
  return steps;
}

void Tracker::append_intake(std::vector<Step>& steps) {
  // With a microphone to spare, the others can carry on, but not from frames that still have it.
  steps.push_back({1, [this](int, int) {
                     const int before =
                         std::exchange(first_microphone_, targets_.placement().first_microphone());
                     if (first_microphone_ != before && channels_ > sources_) history_.reset();
                   }});
  steps.push_back({cycle_frames_, [this](int number, int) {
                     slots_[number] = history_.admit(frame(number).abs().maxCoeff());
                   }});
  steps.push_back({cycle_frames_ * channels_, [this](int job, int) {
                     const int number = job / channels_, m = job % channels_;
                     if (!slots_[number]) return;
                     fft_.forward(frame(number).col(m).data(), window_.data(),
                                  history_.spectrum(*slots_[number], m), scratch_);
                   }});
  steps.push_back({1, [this](int, int) {
                     if (std::count(slots_.begin(), slots_.end(), std::nullopt) == cycle_frames_ ||
                         history_.frames() < kLeastFramesPerSource * sources_)
                       schedule_.rest();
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
  schedule_.reset();
  first_microphone_ = 0;
  everybody_speaks_ = false;
}

}  // namespace mbica::detail
