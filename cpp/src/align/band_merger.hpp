#pragma once

#include "align/profiles.hpp"

namespace mbica::detail {

// Aligns bands by joining neighbours into ever wider groups, the surest join first. A doubtful
// border is thus decided last, when the most evidence has gathered on both sides of it.
class BandMerger {
 public:
  // Evidence fades by `decay` with each band that lies between it and a border.
  BandMerger(int bands, float decay);

  // Takes each band's summed profiles in `from_below`, and uses up both tables.
  // Returns each band's order. Does not allocate.
  const std::vector<Order>& merge(Profiles& from_below, Profiles& from_above);

 private:
  // Kept at the index of its first band.
  struct Group {
    int previous, next;  // the first bands of the groups around it
    float fade;          // of evidence that crosses the whole group
    Order match;         // the next group's best order, given this one's
  };

  void rate_border(int group, const Profiles& from_below, const Profiles& from_above);

  int bands_;
  float decay_;
  std::vector<Group> groups_;
  Eigen::ArrayXf confidence_;  // in each group's match
  std::vector<Order> orders_;
};

}  // namespace mbica::detail
