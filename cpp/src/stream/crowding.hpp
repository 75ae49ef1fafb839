#pragma once

#include "stream/lineup.hpp"
#include "stream/memory.hpp"

namespace mbica::detail {

enum class Route {
  kTurns,  // the full-rank model separates
  kTrial,  // it still does, but ICA runs beside it, in case a crowd goes on
  kCrowd,  // ICA separates
};

// Chooses the route by how much of the recent speech had everybody at once, and by whether ICA
// finds sources that the judge does not.
class Crowding {
 public:
  explicit Crowding(int ica_sources) : ica_sources_(ica_sources) { reset(); }

  void reset();
  // After each verdict.
  void follow(const Memory& memory, const VerdictView& verdict, const Lineup& lineup);
  // Once a hop while ICA runs: its sources' powers and liveliness, how surely anybody speaks, and
  // whether anything stands out from the noise. Otherwise a fan would lead between two words.
  void hear_sources(const ByOutput& powers, const ByOutput& liveliness, float talk, bool over_noise,
                    float hop_s);

  Route route() const { return route_; }
  float now() const { return is_voiceless() ? 1 : now_; }  // over the last second or two
  // ICA takes two sounds cleanly apart, and they are no voices, so the judge is out of its depth.
  bool is_voiceless() const;
  // Whether one of ICA's sources has led often enough to be a new talker, as a fan's seldom does.
  bool has_led(int source) const;
  // Whether ICA's sources are somebody's even if the lineup lacks them.
  bool ica_knows_better() const { return route_ == Route::kCrowd && (hidden_ || is_voiceless()); }

 private:
  void count_solos(const Memory& memory, const VerdictView& verdict, float moments);
  bool crowd_goes_on() const;
  void enter_crowd(bool hidden);
  void choose_route(const Lineup& lineup);

  int ica_sources_;
  Route route_;
  bool hidden_;      // the crowd began with a talker whom only ICA had found
  bool two_lively_;  // among ICA's sources, and not one and a fan
  float now_, lately_, stillness_, heard_moments_, crowd_moments_;
  Eigen::Array<float, kMaxStreamSources + 1, 1> solos_;  // by output, and last of anybody else
  // Of ICA's sources, lately: their loudest, how much of that is a voice, and for how long each
  // has led, in speech and by far.
  float usual_power_, voicing_;
  ByOutput lead_s_, far_lead_s_;
};

}  // namespace mbica::detail
