#pragma once

#include "stream/lineup.hpp"

namespace mbica::detail {

// Whose turn it is, from the outputs' powers.
class Activity {
 public:
  Activity(int outputs, float hop_s) : outputs_(outputs), hop_s_(hop_s) { reset(); }

  void reset();
  void fall_silent();
  // Call once a hop. talk: how surely anybody speaks. known: one for each output with a talker.
  void follow(const ByOutput& powers, float talk, const ByOutput& known);
  bool is_active(int output) const { return left_s_[output] > 0; }

 private:
  int outputs_;
  float hop_s_;
  ByOutput powers_, usual_;
  ByOutput spoken_s_, left_s_;  // without a break, and of the turn if they say no more
};

}  // namespace mbica::detail
