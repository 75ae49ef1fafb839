#pragma once

#include "stream/lineup.hpp"
#include "stream/memory.hpp"

namespace mbica::detail {

// Who has which output. Offline, the talkers are found afresh from all the sightings. Here each
// verdict only amends the last answer, because an output that changes hands is heard.
class Roster {
 public:
  explicit Roster(int outputs) : outputs_(outputs), lineup_(outputs) { reset(); }

  void reset();
  // Relabels the sightings. Those that are `fixed` keep their outputs, and start no talker.
  void amend(Memory& memory, const VerdictView& verdict, const SquareView& likeness,
             const BySighting& fixed);
  // For a cycle with nothing new to judge.
  void pass_silence();

  const Lineup& lineup() const { return lineup_; }

 private:
  // (sightings x outputs)
  using Members =
      Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, 0, kMostRemembered, kMaxStreamSources>;

  void compare(const Memory& memory, const VerdictView& verdict);
  void relabel(Memory& memory, const BySighting& fixed) const;
  void join_talkers(Memory& memory, const BySighting& fixed) const;
  void admit_newcomer(Memory& memory, const VerdictView& verdict, const BySighting& fixed);
  int free_output() const;
  int output_for(const BySighting& newcomer, float mass) const;
  void notice_moves(const Memory& memory, const VerdictView& verdict, const SquareView& likeness);
  void write_lineup(const Memory& memory, const VerdictView& verdict);
  void fade_old_places(Memory& memory) const;

  int outputs_;
  Lineup lineup_;
  BySighting weights_;
  Members members_;     // each one's weight
  Members affinities_;  // how surely a sighting is the same talker as an output's other members
  ByOutput masses_, silent_moments_;
};

}  // namespace mbica::detail
