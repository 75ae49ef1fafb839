#include "input/gate.hpp"

#include <algorithm>

#include "base/buffer.hpp"

namespace mbica::detail {
namespace {

constexpr double kSilentBlock = 3e-3;  // of the mean block's range: 50 dB down
constexpr double kBangBlock = 2.6;     // times the range that a tenth of the blocks exceed

}  // namespace

Gate::Gate(const Eigen::VectorXd& ranges, std::int64_t samples) : samples_(samples) {
  const double threshold = kSilentBlock * ranges.mean();
  std::vector<double> heard;
  for (const double range : ranges) {
    sounding_.push_back(range > threshold);
    if (sounding_.back()) heard.push_back(range);
  }
  if (heard.empty()) heard.push_back(0);
  const auto loud = heard.begin() + heard.size() * 9 / 10;
  std::nth_element(heard.begin(), loud, heard.end());
  for (const double range : ranges) banging_.push_back(range > kBangBlock * *loud);
}

std::int64_t Gate::sounding_samples() const {
  const std::int64_t missing = sounding_.back() ? sounding_.size() * kBlockSamples - samples_ : 0;
  return std::count(sounding_.begin(), sounding_.end(), true) * kBlockSamples - missing;
}

bool Gate::any(const std::vector<bool>& blocks, std::int64_t start, std::int64_t end) const {
  const auto first = blocks.begin() + std::max<std::int64_t>(start, 0) / kBlockSamples;
  const auto last = blocks.begin() + ceil_div(std::min(end, samples_), kBlockSamples);
  return std::find(first, last, true) != last;
}

}  // namespace mbica::detail
