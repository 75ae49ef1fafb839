#pragma once

#include <cstdint>

#include "base/workers.hpp"

namespace mbica::detail {

// Runs one list of steps over and over, a job at a time. The jobs fall due by the samples that have
// passed, and not by the calls, and the last runs at the end of the cycle's busy part.
class Schedule {
 public:
  Schedule(std::vector<Step> steps, int cycle_samples, int busy_samples)
      : steps_(std::move(steps)), cycle_samples_(cycle_samples), busy_samples_(busy_samples) {
    for (const Step& step : steps_) jobs_ += step.jobs;
    reset();
  }

  // The first cycle only gathers samples.
  void reset() {
    elapsed_ = 0;
    rest();
  }
  // Skips what is left of this cycle.
  void rest() { jobs_done_ = jobs_; }
  int elapsed() const { return elapsed_; }  // samples of this cycle

  // Call for each sample. A cycle that would start while `held` is skipped.
  void tick(bool held) {
    ++elapsed_;
    while (jobs_done_ < jobs_ && (jobs_done_ + 1) * busy_samples_ <= jobs_ * elapsed_) {
      while (job_ == steps_[step_].jobs) job_ = 0, ++step_;
      ++jobs_done_;
      steps_[step_].run(job_++, 0);
    }
    if (elapsed_ < cycle_samples_) return;
    jobs_done_ = elapsed_ = step_ = job_ = 0;
    if (held) rest();
  }

 private:
  std::vector<Step> steps_;
  int cycle_samples_, busy_samples_;
  std::int64_t jobs_ = 0, jobs_done_;
  int elapsed_, step_ = 0, job_ = 0;
};

}  // namespace mbica::detail
