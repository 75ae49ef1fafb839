#include "workers.hpp"

#include <chrono>
#include <future>
#include <thread>

#if defined(__linux__)
#include <sched.h>
#endif

#include "checks.hpp"

namespace mbica::detail {
namespace {

constexpr std::size_t kValuesPerThread = 60000;
constexpr std::chrono::milliseconds kPollInterval{50};

// Ends a job quietly once another one has thrown what the caller should see.
struct Stopped {};

}  // namespace

int available_threads() {
#if defined(__linux__)
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1u, std::thread::hardware_concurrency());
}

Workers::Workers(const Options& options, std::size_t values) : cancelled_(options.cancelled) {
  check_threads(options.threads);
  const int wanted = options.threads.value_or(available_threads());
  count_ = static_cast<int>(std::min<std::size_t>(wanted, 1 + values / kValuesPerThread));
}

void Workers::checkpoint(int worker) {
  if (stopping_) throw Stopped{};
  if (worker == 0 && cancelled_ && cancelled_()) throw Cancelled();
}

void Workers::run(const Step& step) {
  std::atomic<int> next{0};
  const auto work = [&](int worker, auto&& afterwards) {
    try {
      for (int job = next++; job < step.jobs; job = next++) {
        checkpoint(worker);
        step.run(job, worker);
      }
      afterwards();
    } catch (const Stopped&) {
    } catch (...) {
      stopping_ = true;
      throw;
    }
  };
  std::vector<std::future<void>> helpers;  // each joins its thread when destroyed
  for (int worker = 1; worker < std::min(count_, step.jobs); ++worker) {
    helpers.push_back(std::async(std::launch::async, work, worker, [] {}));
  }
  work(0, [&] {
    for (const auto& helper : helpers) {
      while (helper.wait_for(kPollInterval) == std::future_status::timeout) checkpoint(0);
    }
  });
  for (auto& helper : helpers) helper.get();
}

void Workers::run(const std::vector<Step>& steps) {
  for (const Step& step : steps) run(step);
}

}  // namespace mbica::detail
