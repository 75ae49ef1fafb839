#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/buffer.hpp"
#include "mbica/options.hpp"

namespace mbica::detail {

// Jobs that may run in any order and on any thread. `worker` picks the job's scratch memory.
struct Step {
  int jobs;
  std::function<void(int job, int worker)> run;
};

// A step whose jobs each call body(item, worker) for a batch of the items.
template <class Body>
Step in_batches(int items, int batch, Body body) {
  return {ceil_div(items, batch), [=](int job, int worker) {
            for (int item = job * batch; item < std::min(items, (job + 1) * batch); ++item) {
              body(item, worker);
            }
          }};
}

// Runs steps on threads that live only as long as one call, so a forked child misses nothing.
// How work is cut into jobs never depends on the thread count, and so neither does any result.
class Workers {
 public:
  // `values` is the size of the input: a small one does not repay many threads.
  Workers(const Options& options, std::size_t values);
  ~Workers();

  int count() const { return count_; }
  const std::shared_ptr<Recycler>& recycler() const { return recycler_; }
  void run(const Step& step);
  void run(const std::vector<Step>& steps);

  // Throws if the call was cancelled, or another job failed. Long jobs call it as they go.
  void checkpoint(int worker);

 private:
  void help(int worker);
  void take_jobs(const Step& step, int worker);
  template <class Call>
  void keep_failure(Call call);

  int count_;
  std::function<bool()> cancelled_;
  std::shared_ptr<Recycler> recycler_ = std::make_shared<Recycler>();
  std::vector<std::thread> helpers_;

  std::mutex mutex_;
  std::condition_variable posted_;
  const Step* step_ = nullptr;  // null once it has no more jobs to take
  std::exception_ptr failure_;  // the first
  std::atomic<int> posts_{0}, next_job_{0}, busy_helpers_{0};
  std::atomic<bool> stopping_{false};
};

}  // namespace mbica::detail
