#include "base/workers.hpp"

#include <chrono>

#include "base/cores.hpp"
#include "base/refusals.hpp"

namespace mbica::detail {
namespace {

constexpr std::size_t kValuesPerThread = 60000;
// Waking a thread can take longer than a whole step, so helpers stay awake between steps.
constexpr std::chrono::microseconds kWakefulTime{500};

}  // namespace

Workers::Workers(const Options& options, std::size_t values) : cancelled_(options.cancelled) {
  check_threads(options.threads);
  const std::size_t useful = 1 + values / kValuesPerThread;
  const int wanted = options.threads ? *options.threads : useful > 1 ? available_threads() : 1;
  count_ = static_cast<int>(std::min<std::size_t>(wanted, useful));
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    ++posts_;
  }
  posted_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::checkpoint(int worker) {
  if (stopping_ || (worker == 0 && cancelled_ && cancelled_())) throw Cancelled();
}

template <class Call>
void Workers::keep_failure(Call call) {
  try {
    call();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!stopping_.exchange(true)) failure_ = std::current_exception();
  }
}

void Workers::take_jobs(const Step& step, int worker) {
  keep_failure([&] {
    for (int job = next_job_++; job < step.jobs; job = next_job_++) {
      checkpoint(worker);
      step.run(job, worker);
    }
  });
}

void Workers::help(int worker) {
  using Clock = std::chrono::steady_clock;
  for (int seen = 0; !stopping_;) {
    const auto bedtime = Clock::now() + kWakefulTime;
    while (posts_ == seen && Clock::now() < bedtime) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [&] { return posts_ != seen; });
    seen = posts_;
    if (const Step* step = step_) {
      ++busy_helpers_;
      lock.unlock();
      take_jobs(*step, worker);
      --busy_helpers_;
    }
  }
}

void Workers::run(const Step& step) {
  for (int worker = 1 + helpers_.size(); worker < std::min(count_, step.jobs); ++worker) {
    helpers_.emplace_back(&Workers::help, this, worker);
  }
  {
    const std::lock_guard lock(mutex_);
    next_job_ = 0;
    step_ = &step;
    ++posts_;
  }
  posted_.notify_all();
  take_jobs(step, 0);
  {
    const std::lock_guard lock(mutex_);
    step_ = nullptr;
  }
  while (busy_helpers_ > 0) {
    keep_failure([&] { checkpoint(0); });
    std::this_thread::yield();
  }
  if (stopping_) std::rethrow_exception(failure_);
}

void Workers::run(const std::vector<Step>& steps) {
  for (const Step& step : steps) run(step);
}

}  // namespace mbica::detail
