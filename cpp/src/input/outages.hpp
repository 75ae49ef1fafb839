#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace mbica::detail {

// A stretch in which a microphone heard nothing of what the others did. Times count blocks.
struct Outage {
  int channel;
  std::int64_t start, end;
  bool muted = false;  // by its host, who says nothing meanwhile

  // With samples [first, last), where a block has so many.
  bool overlaps(std::int64_t first, std::int64_t last, int block_samples) const {
    return start * block_samples < last && first < end * block_samples;
  }
};

// powers: (channels x blocks), in units of the squared levels. Only `channels` are looked at.
std::vector<Outage> find_outages(const Eigen::ArrayXXf& powers, const Eigen::ArrayXd& levels,
                                 const std::vector<int>& channels);

}  // namespace mbica::detail
