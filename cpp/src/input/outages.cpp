#include "input/outages.hpp"

#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

// Even a host's microphone hears the other hosts no more than 30 dB down.
constexpr float kDeadShare = 1e-4f;
constexpr float kLoudShare = 0.01f;   // of a channel's loud blocks: quieter ones prove nothing
constexpr float kFaintShare = 1e-4f;  // enough where a recorder has not started, or has stopped
// Of the loudest channel.
constexpr float kLeadingShare = 0.25f, kBleedShare = 0.1f, kSharedShare = 1e-3f;
constexpr int kLeastBlocksAtEnds = 2;
constexpr int kLeastDeadBlocks = 8;  // loud ones: 3 s

bool is_dead(const Eigen::ArrayXf& relative_powers, int channel) {
  return relative_powers[channel] <= kDeadShare * relative_powers.maxCoeff();
}

// How many others have more than that share of its power.
Eigen::Index count_rivals(const Eigen::ArrayXf& powers, int channel, float share) {
  return (powers > share * powers[channel]).count() - 1;
}

// A host's microphone is silent while they are, if it has a gate or the others are far off. Then
// it closes again and again, or the others are just as silent in its own loud blocks. Relative
// powers overrate a quiet host's track, so its lead also counts as it was recorded.
bool is_silent_by_nature(const Eigen::ArrayXXf& relative, const Eigen::ArrayXf& units,
                         int channel) {
  int loudest = 0, leading = 0, alone = 0, closings = 0;
  bool open = false;
  for (const auto block : relative.colwise()) {
    if (block.maxCoeff() <= kLoudShare) continue;
    closings += open && is_dead(block, channel);
    open = !is_dead(block, channel);
    if (block[channel] < block.maxCoeff()) continue;
    ++loudest;
    leading += 2 * count_rivals(block, channel, kLeadingShare) < block.size() ||
               count_rivals(block * units, channel, kBleedShare) == 0;
    alone += count_rivals(block, channel, kSharedShare) == 0;
  }
  return 2 * alone > loudest || (2 * leading > loudest && closings > 1);
}

}  // namespace

std::vector<Outage> find_outages(const Eigen::ArrayXXf& powers, const Eigen::ArrayXd& levels,
                                 const std::vector<int>& channels) {
  const auto blocks = powers.cols();
  if (blocks < kLeastDeadBlocks) return {};
  Eigen::ArrayXXf relative = powers(channels, Eigen::seqN(0, blocks));
  Eigen::ArrayXf units = (levels(channels) / levels.maxCoeff()).square().cast<float>();
  for (int m = 0; m < relative.rows(); ++m) {
    const float loud = quantile({relative.row(m).begin(), relative.row(m).end()}, 0.99);
    if (loud > 0) relative.row(m) /= loud, units[m] *= loud;
  }
  std::vector<Outage> outages;
  for (int m = 0; m < relative.rows(); ++m) {
    if (is_silent_by_nature(relative, units, m)) continue;
    std::int64_t last_alive = -1;
    int dead_blocks = 0, empty_blocks = 0;
    for (std::int64_t b = 0; b <= blocks; ++b) {
      if (b < blocks && is_dead(relative.col(b), m)) {
        dead_blocks += relative.col(b).maxCoeff() > kLoudShare;
        empty_blocks += relative.col(b).maxCoeff() > kFaintShare;
      } else if (b == blocks || relative.col(b).maxCoeff() > kLoudShare) {
        // It may have died, or come back, in the middle of a block.
        // A recorder that starts late or stops early needs less proof.
        const bool at_an_end = last_alive < 0 || b == blocks;
        if (at_an_end ? empty_blocks >= kLeastBlocksAtEnds : dead_blocks >= kLeastDeadBlocks)
          outages.push_back({channels[m], std::max<std::int64_t>(0, last_alive), b + 1});
        last_alive = b;
        dead_blocks = empty_blocks = 0;
      }
    }
  }
  return outages;
}

}  // namespace mbica::detail
