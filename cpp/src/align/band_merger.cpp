#include "align/band_merger.hpp"

#include <limits>

namespace mbica::detail {
namespace {

constexpr float kNoBorder = std::numeric_limits<float>::lowest();
constexpr float kLeastFade = 1e-6f;  // keeps denormal numbers, which are slow, out of the sums

}  // namespace

BandMerger::BandMerger(int bands, float decay)
    : bands_(bands), decay_(decay), groups_(bands), confidence_(bands), orders_(bands) {}

// from_below and from_above hold each group's profile as seen from its lower and its upper border.
const std::vector<Order>& BandMerger::merge(Profiles& from_below, Profiles& from_above) {
  const int sources = from_below.sources();
  for (int band = 0; band < bands_; ++band) {
    groups_[band] = {band - 1, band + 1, decay_, kUnchanged};
    orders_[band] = kUnchanged;
    for (int n = 0; n < sources; ++n) from_above(band, n) = from_below(band, n);
  }
  for (int band = 0; band < bands_; ++band) rate_border(band, from_below, from_above);

  for (int joins = 1; joins < bands_; ++joins) {
    int first;
    confidence_.maxCoeff(&first);
    Group& lower = groups_[first];
    const int second = lower.next;
    const Group& upper = groups_[second];
    for (int n = 0; n < sources; ++n) {
      from_below(first, n) += lower.fade * from_below(second, lower.match[n]);
      from_above(first, n) = upper.fade * from_above(first, n) + from_above(second, lower.match[n]);
    }
    for (int band = second; band < upper.next && lower.match != kUnchanged; ++band) {
      orders_[band] = compose(orders_[band], lower.match);
    }
    lower.fade = std::max(lower.fade * upper.fade, kLeastFade);
    lower.next = upper.next;
    if (lower.next < bands_) groups_[lower.next].previous = first;
    confidence_[second] = kNoBorder;
    rate_border(first, from_below, from_above);
    if (lower.previous >= 0) rate_border(lower.previous, from_below, from_above);
  }
  return orders_;
}

// The confidence is what the cheapest exchange of two sources would lose, per unit of evidence.
void BandMerger::rate_border(int group, const Profiles& from_below, const Profiles& from_above) {
  Group& lower = groups_[group];
  confidence_[group] = kNoBorder;
  if (lower.next == bands_) return;
  const int n = from_below.sources();
  Scores dots;
  from_above.compare(group, from_below, lower.next, dots.data());
  const Order& match = lower.match = best_order(dots.data(), n);
  float margin = std::numeric_limits<float>::max();
  for (int a = 0; a < n; ++a) {
    for (int b = a + 1; b < n; ++b) {
      margin = std::min(margin, agreement(dots.data(), n, a, b, match[a], match[b]));
    }
  }
  confidence_[group] = margin / ((1 - lower.fade) * (1 - groups_[lower.next].fade));
}

}  // namespace mbica::detail
