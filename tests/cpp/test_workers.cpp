#include "check.hpp"
#include "workers.hpp"

using namespace mbica::detail;

namespace {

constexpr std::size_t kLargeInput = 1 << 30;

mbica::Options four_threads() {
  mbica::Options options;
  options.threads = 4;
  return options;
}

}  // namespace

TEST(every_job_of_every_step_runs_once) {
  Workers workers(four_threads(), kLargeInput);
  std::vector<int> runs(50);
  for (int step = 0; step < 200; ++step) {
    workers.run(in_batches(50, 1 + step % 60, [&](int item, int) { ++runs[item]; }));
  }
  CHECK(runs == std::vector<int>(50, 200));
}

TEST(a_jobs_exception_reaches_the_caller) {
  Workers workers(four_threads(), kLargeInput);
  CHECK(refuses("job 17", [&] {
    workers.run({100, [](int job, int) {
                   if (job == 17) throw std::invalid_argument("job 17");
                 }});
  }));
}
