#include <random>

#include "methods/wiener.hpp"
#include "testing.hpp"

using namespace mbica::detail;

TEST_CASE("the Wiener stage gives leaks back to their source, and leaves the noise out") {
  constexpr int kBins = 65, kFrames = 300;
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  const auto draw = [&](float level) {
    return Eigen::ArrayXcf(Eigen::ArrayXcf::NullaryExpr(
        kBins, [&] { return level * std::complex{normal(random), normal(random)}; }));
  };
  // Each source has a third of the time, and leaks into the other's part. The rest is a pause.
  std::vector<Eigen::ArrayXXcf> truths, parts;
  for (int t = 0; t < kFrames; ++t) {
    Eigen::ArrayXXcf truth(kBins, 2), part(kBins, 2);
    for (const int n : {0, 1}) truth.col(n) = draw(t / 20 % 3 == n);
    for (const int n : {0, 1})
      part.col(n) = 0.8f * truth.col(n) + 0.2f * truth.col(1 - n) + draw(0.02f);
    truths.push_back(truth);
    parts.push_back(part);
  }
  Workers workers({}, 0);
  Wiener wiener(Wiener::Timing::kWhole, kBins, {2, false}, 1, {0.05f, 0}, kFrames, workers.count());
  for (int t = 0; t < kFrames; ++t) wiener.observe(t, {parts[t].data(), kBins}, 0);
  wiener.fit(kFrames, workers);

  Eigen::Array2d before{0, 0}, after{0, 0};  // errors in speech, and in pauses
  for (int t = 0; t < kFrames; ++t) {
    Eigen::ArrayXXcf found(kBins, 2);
    wiener.apply(t, {parts[t].data(), kBins}, {found.data(), kBins}, 0);
    const int kind = t / 20 % 3 == 2;
    if (kind == 1 && t % 20 < 10) continue;  // where echoes are expected
    before[kind] += (parts[t] - truths[t]).abs2().sum();
    after[kind] += (found - truths[t]).abs2().sum();
  }
  CHECK(after[0] < 0.5 * before[0]);
  CHECK(after[1] < 0.1 * before[1]);
}
