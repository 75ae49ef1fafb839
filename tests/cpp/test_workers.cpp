#include <filesystem>
#include <fstream>

#include "base/buffer.hpp"
#include "base/cores.hpp"
#include "base/refusals.hpp"
#include "base/workers.hpp"
#include "testing.hpp"

using namespace mbica::detail;

namespace {

constexpr std::size_t kLargeInput = 1 << 30;

mbica::Options four_threads() {
  mbica::Options options;
  options.threads = 4;
  return options;
}

}  // namespace

TEST_CASE("every job of every step runs once") {
  Workers workers(four_threads(), kLargeInput);
  std::vector<int> runs(50);
  for (int step = 0; step < 200; ++step) {
    workers.run(in_batches(50, 1 + step % 60, [&](int item, int) { ++runs[item]; }));
  }
  CHECK(runs == std::vector<int>(50, 200));
}

TEST_CASE("a jobs exception reaches the caller") {
  Workers workers(four_threads(), kLargeInput);
  CHECK(refuses("job 17", [&] {
    workers.run({100, [](int job, int) { require(job != 17, Cause::kFormat, "job ", job); }});
  }));
}

TEST_CASE("the tightest quota of a control group or its parents counts") {
  const std::filesystem::path root = "cgroup-of-the-tests";
  std::filesystem::create_directories(root / "pod/app");
  std::filesystem::create_directories(root / "cpu");
  std::ofstream(root / "pod/cpu.max") << "250000 100000\n";
  std::ofstream(root / "pod/app/cpu.max") << "max 100000\n";
  std::ofstream(root / "cpu/cpu.cfs_quota_us") << "50000\n";
  std::ofstream(root / "cpu/cpu.cfs_period_us") << "100000\n";
  const auto cores = [&](const char* memberships) {
    std::istringstream text(memberships);
    return quota_cores(text, root.string()).value_or(0);
  };
  CHECK(cores("0::/pod/app\n") == 3);
  CHECK(cores("0::/\n") == 0);
  CHECK(cores("3:cpuset:/\n") == 0);
  CHECK(cores("5:memory:/x\n2:cpu,cpuacct:/docker/unseen\n") == 1);
  std::filesystem::remove_all(root);
}

TEST_CASE("a large buffer's memory serves the next, but never two at once") {
  constexpr std::size_t kCount = 1 << 22;
  const auto recycler = std::make_shared<Recycler>();
  Buffer<float>(kCount, recycler).data()[kCount - 1] = 7;
  const Buffer<float> next(kCount, recycler), beside(kCount, recycler);
  CHECK(next.data()[kCount - 1] == 7);
  CHECK(beside.data() != next.data());
}
