#include "talkers/places.hpp"
#include "testing.hpp"

using namespace mbica::detail;

namespace {

constexpr int kRate = 16000, kChannels = 3, kTurnBlocks = 8;

// Two talkers in turn, whom only the third microphone tells apart.
std::vector<BlockDirections> conversation(int turns, bool third_works) {
  const std::int64_t turn = kTurnBlocks * block_samples(kRate), samples = turns * turn;
  Eigen::ArrayXXf signals = 0.01f * Eigen::ArrayXXf::Random(samples, kChannels);
  for (std::int64_t at = 0; at < samples; at += turn / 32) {
    const Eigen::ArrayXf burst = Eigen::ArrayXf::Random(turn / 64);
    for (int m = 0; m < kChannels; ++m)
      signals.col(m).segment(at, burst.size()) += (m == 2 && at / turn % 2 ? -1 : 1) * burst;
  }
  Workers workers({}, 0);
  std::vector<BlockDirections> blocks =
      measure_directions({&signals(0, 0), &signals(0, 1), &signals(0, 2)},
                         Eigen::ArrayXf::Ones(kChannels), samples, kRate, workers);
  for (BlockDirections& block : blocks) block.live = third_works ? 0b111 : 0b011;
  return blocks;
}

}  // namespace

TEST_CASE("a batch that cannot tell two known talkers apart does not merge them") {
  constexpr int kKnownTurns = 18;
  Places places(kRate, kChannels, {});
  places.add(conversation(kKnownTurns, true));
  places.add(conversation(4, false));
  const Guide guide = places.guide();
  REQUIRE(guide.places == 2);
  for (int turn = 0; turn < kKnownTurns; ++turn) CHECK(guide.solos[turn].place == turn % 2);
}
