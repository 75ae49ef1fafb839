// The one score that says who is who: a fitted network that reads all the sightings' cues at once.
#pragma once

#include "scene/bearings.hpp"

namespace mbica::detail {

// Probabilities, by sighting.
template <class Column, class Square>
struct VerdictOf {
  Column clear;    // that one talker has most of it
  Column voice;    // that it is voices or music, and not noise
  Column crowded;  // that most of the talkers sound in it
  Column still;    // that its talker holds quite still, like a loudspeaker
  Square same;     // that two have the same main talker
};
using Verdict = VerdictOf<Eigen::ArrayXf, Eigen::ArrayXXf>;
using VerdictView = VerdictOf<ColumnView, SquareView>;

Verdict judge(CueSheet cues);

// The same as jobs, to run in order. It never allocates once it is made.
class Judge {
 public:
  explicit Judge(int capacity);

  int jobs() const;
  void run(int job, CueSheet& cues);
  // After the last.
  VerdictView verdict();

 private:
  TableView apply(const Layer& layer, const TableView& inputs, Slate& outputs) const;
  void add_sides(const Layer& layer, const TableView& own, TableView pairs);
  TableView times(const float* left, const TableView& right, Slate& product) const;
  void start(CueSheet& cues);
  void look(const Layer* round);
  void reflect(const Layer* round);
  void finish();

  const Kernels& kernels_;
  const std::vector<Layer>& layers_;
  int count_ = 0, width_;
  // What the network knows of each sighting, and of each pair: row a * count + b.
  Slate own_, mutual_;
  Slate own_scratch_, sides_, known_, pair_scratch_, between_, attention_, back_, values_, halfway_;
  Slate kinds_, same_;
};

}  // namespace mbica::detail
