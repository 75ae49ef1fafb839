#pragma once

namespace mbica::detail {

// The default method's steps. The ablation benchmark switches them off one at a time.
struct Recipe {
  // More rounds of either fit the few frames of a bin too closely, and separate no better.
  int laplace_rounds = 4;
  int refinement_rounds = 3;
  bool realign = true;

  bool merge_bands = true;
  int exchange_rounds = 2;
  float signature_length = 0.55f;  // beside power ratios of length one
  float octave_weight = 0.3f;      // against 1 for a bin's agreement with the next
};

}  // namespace mbica::detail
