#include "input/gate.hpp"

#include <algorithm>

#include "base/buffer.hpp"
#include "base/quantile.hpp"

namespace mbica::detail {
namespace {

constexpr double kSilentSlice = 3e-3;  // of the mean slice's range: 50 dB down
constexpr double kBangSlice = 2.6;     // times the range that a tenth of the slices exceed

}  // namespace

Gate::Gate(const Eigen::VectorXd& ranges, std::int64_t samples) : samples_(samples) {
  const double threshold = kSilentSlice * ranges.mean();
  std::vector<double> heard;
  for (const double range : ranges) {
    sounding_.push_back(range > threshold);
    if (sounding_.back()) heard.push_back(range);
  }
  if (heard.empty()) heard.push_back(0);
  const double loud = quantile(std::move(heard), 0.9);
  for (const double range : ranges) banging_.push_back(range > kBangSlice * loud);
}

std::int64_t Gate::sounding_samples() const {
  const std::int64_t missing = sounding_.back() ? sounding_.size() * kSliceSamples - samples_ : 0;
  return std::count(sounding_.begin(), sounding_.end(), true) * kSliceSamples - missing;
}

bool Gate::any(const std::vector<bool>& slices, std::int64_t start, std::int64_t end) const {
  const auto first = slices.begin() + std::max<std::int64_t>(start, 0) / kSliceSamples;
  const auto last = slices.begin() + ceil_div(std::min(end, samples_), kSliceSamples);
  return std::find(first, last, true) != last;
}

}  // namespace mbica::detail
