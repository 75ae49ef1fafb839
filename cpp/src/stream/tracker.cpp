#include "stream/tracker.hpp"

#include <cmath>

namespace mbica::detail {
namespace {

// A longer memory separates better, but takes longer to let go of a talker's old place.
constexpr double kMemorySeconds = 5;
// The ICA reads the history in the first quarter of its jobs: before the next frame comes.
constexpr int kFramesPerCycle = 4;
constexpr int kLeastFramesPerSource = 3;
constexpr float kBlend = 0.5f;  // the weight of each new estimate

// The level is that of the recent peaks. Frames far below it are not remembered, so that a pause
// does not wipe the memory. Nor is a bang, which would drown the rest of it.
constexpr float kGateDb = 30, kBangDb = 9;
constexpr int kLongestBangFrames = 6;  // what stays loud for longer is the new level
constexpr float kLevelDecayDb = 0.1f, kPausedDecayDb = 0.01f;  // per frame
constexpr float kSilentPower = 1e-20f;

}  // namespace

Tracker::Tracker(int sample_rate, int channels, int sources, int window_length, int frame_hop)
    : channels_(channels),
      sources_(sources),
      capacity_(static_cast<int>(kMemorySeconds * sample_rate / frame_hop)),
      fft_(window_length),
      scratch_(fft_.make_scratch()),
      window_(make_window(Window::kSine, window_length)),
      centred_(window_length),
      history_(capacity_, channels * fft_.bins()),
      ica_({capacity_, fft_.bins(), channels, sources},
           static_cast<float>(sample_rate) / window_length, select_bins(0, 1), 1),
      filters_(fft_.bins(), sources * channels),
      samples_per_cycle_(kFramesPerCycle * frame_hop) {
  for (const Step& step : ica_.steps()) jobs_per_cycle_ += step.jobs;
  reset();
}

void Tracker::reset() {
  filters_.setZero();
  for (int n = 0; n < sources_; ++n) filters_.col(n * channels_).setConstant(1.0f / sources_);
  frames_ = next_slot_ = fresh_frames_ = loud_frames_ = job_ = credit_ = 0;
  level_db_ = 0;
  step_ = ica_.steps().size();
}

bool Tracker::is_worth_keeping(float peak) {
  if (peak * peak < kSilentPower) return false;
  const float db = 20 * std::log10(peak);
  if (frames_ == 0) level_db_ = db;
  const bool level_is_known = frames_ > kLongestBangFrames;
  loud_frames_ = level_is_known && db > level_db_ + kBangDb ? loud_frames_ + 1 : 0;
  if (0 < loud_frames_ && loud_frames_ <= kLongestBangFrames) return false;
  const bool paused = db < level_db_ - kGateDb;
  level_db_ = std::max(db, level_db_ - (paused ? kPausedDecayDb : kLevelDecayDb));
  return !paused;
}

void Tracker::observe(const Eigen::ArrayXXf& recent) {
  if (is_worth_keeping((recent.colwise().maxCoeff() - recent.colwise().minCoeff()).maxCoeff())) {
    for (int m = 0; m < channels_; ++m) {
      centred_ = recent.col(m) - recent.col(m).mean();
      fft_.forward(centred_.data(), window_.data(), history_[next_slot_] + m * fft_.bins(),
                   scratch_);
    }
    next_slot_ = (next_slot_ + 1) % capacity_;
    frames_ = std::min(frames_ + 1, capacity_);
    ++fresh_frames_;
  }
  const bool idle = step_ == ica_.steps().size();
  if (idle && fresh_frames_ > 0 && frames_ >= kLeastFramesPerSource * sources_) {
    ica_.load({history_[0], frames_, fft_.bins(), channels_, history_.length(), 1, fft_.bins()});
    step_ = fresh_frames_ = 0;
  }
}

void Tracker::run_job() {
  const Step& step = ica_.steps()[step_];
  step.run(job_, 0);
  if (++job_ < step.jobs) return;
  job_ = 0;
  if (++step_ == ica_.steps().size()) adopt(ica_.matrices());
}

// Each new source goes to the output that it correlates with most. The sources have unit power,
// so the matrices alone give that correlation.
void Tracker::adopt(const Matrices& matrices) {
  Scores scores{};
  for (int k = 0; k < matrices.bins; ++k) {
    float power = kSilentPower;
    for (int j = 0; j < sources_; ++j) power += std::norm(matrices.mixing(k, 0, j));
    const float weight = 1 / std::sqrt(power);  // so that a few loud bins do not decide alone
    for (int n = 0; n < sources_; ++n) {
      for (int j = 0; j < sources_; ++j) {
        std::complex<float> passed = 0;
        for (int m = 0; m < channels_; ++m) passed += filter(n, m)[k] * matrices.mixing(k, m, j);
        scores[n * sources_ + j] += weight * (passed * std::conj(matrices.mixing(k, 0, j))).real();
      }
    }
  }
  const Order order = best_order(scores.data(), sources_);
  const auto spectrum = [&](const auto& first) {
    return Eigen::ArrayXcf::Map(&first, matrices.bins);
  };
  for (int n = 0; n < sources_; ++n) {
    for (int m = 0; m < channels_; ++m) {
      auto own = filters_.col(n * channels_ + m);
      own += kBlend * (spectrum(matrices.mixing(0, 0, order[n])) *
                           spectrum(matrices.demixing(0, order[n], m)) -
                       own);
    }
  }
}

}  // namespace mbica::detail
