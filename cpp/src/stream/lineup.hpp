#pragma once

#include <Eigen/Core>

#include "base/assignment.hpp"

namespace mbica::detail {

// A number for each output, and never on the heap.
using ByOutput = Eigen::Array<float, Eigen::Dynamic, 1, 0, kMaxStreamSources>;

// What a stream knows of its talkers. The filters read this, as they read a Scene offline.
struct Lineup {
  static constexpr int kMoments = 32;

  explicit Lineup(int outputs) : presence(kMoments, outputs), known(outputs), moved(outputs) {}

  // (age in moments x outputs): how surely the moment is that output's talker's.
  Eigen::ArrayXXf presence;
  Eigen::Array<float, kMoments, 1> voice;  // by age: how surely it is anybody's, known or not
  ByOutput known;                          // one where an output has a talker
  // How surely the last verdict found its talker in a new place, or gave it to somebody new.
  ByOutput moved;
  // The first free output, if any. It takes a voice that fits no talker, until that becomes one.
  int stranger;
};

}  // namespace mbica::detail
