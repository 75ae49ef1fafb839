#include "talkers/voice.hpp"

namespace mbica::detail {

void Voice::add(const BlockDirections& block) {
  Voice one;
  one.sum_ = block.evidence * block.spectrum;
  one.evidence_ = block.evidence;
  one.blocks_ = 1;
  add(one);
}

void Voice::add(const Voice& other) {
  if (other.evidence_ == 0) return;
  sum_ = blocks_ == 0 ? other.sum_ : sum_ + other.sum_;
  evidence_ += other.evidence_;
  blocks_ += other.blocks_;
}

float Voice::distance(const Voice& other) const {
  if (blocks_ == 0 || other.blocks_ == 0) return 2 * kAlike;
  const Eigen::ArrayXf difference = sum_ / evidence_ - other.sum_ / other.evidence_;
  std::vector<float> bands;
  for (Eigen::Index first = 0, width = 1; first < difference.size();
       first += width, width = 1 + first / 7) {
    bands.push_back(difference.segment(first, std::min(width, difference.size() - first)).mean());
  }
  const auto means = Eigen::ArrayXf::Map(bands.data(), bands.size());
  return std::sqrt((means - means.mean()).square().mean());
}

}  // namespace mbica::detail
