#include "methods/coverage.hpp"

#include <algorithm>

#include "base/assignment.hpp"
#include "scene/listening.hpp"

namespace mbica::detail {
namespace {

constexpr double kCoveredToHz = 8000;
constexpr float kSilentBandPower = 1e-12f;  // signals arrive at unit power

// The covered channel at or before this one.
int nearest(const std::vector<int>& covered, int channel) {
  return static_cast<int>(std::upper_bound(covered.begin(), covered.end(), channel) -
                          covered.begin()) -
         1;
}

}  // namespace

Coverage::Coverage(const Settings& settings)
    : sources_(settings.n_sources),
      all_channels_(static_cast<int>(settings.channels.size())),
      all_bins_(settings.window_length / 2 + 1),
      bins_(std::clamp(
          1 + static_cast<int>(kCoveredToHz * settings.window_length / settings.sample_rate),
          kMinWindowLength / 2, all_bins_)),
      recorded_(settings.channels),
      covered_(spatial_channels(count_up(all_channels_))) {}

int Coverage::place_of(int channel) const {
  for (int m = 0; m < channels(); ++m) {
    if (recorded_[covered_[m]] == channel) return m;
  }
  return -1;
}

void Coverage::gather(Frame frame, OutputFrame covered) const {
  for (int m = 0; m < channels(); ++m) std::copy_n(frame[covered_[m]], bins_, covered[m]);
}

Coverage::Shares Coverage::measure(Frame covered, Frame parts) const {
  // Of each source and then of the rest, in some of the bins and channels.
  const auto shares = [&](int first_bin, auto sum) {
    const auto block = [&](const std::complex<float>* first) {
      return Eigen::ArrayXXcf::Map(first, bins_, channels()).bottomRows(bins_ - first_bin);
    };
    Eigen::ArrayXXcf rest = block(covered[0]);
    Eigen::ArrayXXf powers(sum(rest.abs2()).size(), sources_);
    for (int k = 0; k < sources_; ++k) {
      powers.col(k) = sum(block(parts[k * channels()]).abs2());
      rest -= block(parts[k * channels()]);
    }
    powers.colwise() /= (powers.rowwise().sum() + sum(rest.abs2()) + kSilentBandPower).eval();
    return powers;
  };
  Shares found;
  if (channels() < all_channels_)
    found.by_bin =
        shares(0, [](const auto& powers) -> Eigen::ArrayXf { return powers.rowwise().sum(); });
  if (bins_ < all_bins_) {
    // The top of what is covered is most like what lies above.
    found.by_channel = shares(
        bins_ * 2 / 3, [](const auto& powers) -> Eigen::ArrayXf { return powers.colwise().sum(); });
  }
  return found;
}

void Coverage::spread(Frame frame, Frame parts, const Shares& shares, OutputFrame images) const {
  const int above = all_bins_ - bins_;
  for (int c = 0; c < all_channels_; ++c) {
    const int m = nearest(covered_, c);
    const auto heard = Eigen::ArrayXcf::Map(frame[c], all_bins_);
    for (int k = 0; k < sources_; ++k) {
      auto image = Eigen::ArrayXcf::Map(images[k * all_channels_ + c], all_bins_);
      if (covered_[m] == c) {
        std::copy_n(parts[k * channels() + m], bins_, image.data());
      } else {
        image.head(bins_) = shares.by_bin.col(k) * heard.head(bins_);
      }
      if (above > 0) image.tail(above) = shares.by_channel(m, k) * heard.tail(above);
    }
  }
}

// The nearest covered microphone stands in for another. Above, a source has a fixed share of its
// own.
LinearFilters Coverage::spread(LinearFilters covered) const {
  return [covered, *this](int source, int microphone, int channel, std::complex<float>* gains) {
    if (const int m = nearest(covered_, channel); covered_[m] == channel)
      covered(source, nearest(covered_, microphone), m, gains);
    if (channel == microphone)
      Eigen::ArrayXcf::Map(gains + bins_, all_bins_ - bins_) += 1.0f / sources_;
  };
}

}  // namespace mbica::detail
