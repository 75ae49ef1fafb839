#pragma once

#include "stream/crowding.hpp"
#include "stream/hearing.hpp"
#include "stream/roster.hpp"
#include "stream/shapes.hpp"

namespace mbica::detail {

// The scene model on a causal schedule. Every three moments it adds those to its sightings, asks
// the judge who is who, amends the roster and fits the talkers' shapes, a small job at a time.
class LiveScene {
 public:
  // It keeps the reference.
  LiveScene(const StreamTiming& timing, int channels, int outputs, int ica_sources,
            const Hearing& input);
  LiveScene(const LiveScene&) = delete;  // the steps point back here

  void reset();
  int span() const;  // of the input that it reads
  // Call for each sample, once that is in the input. While `held`, it listens but learns nothing.
  void tick(bool held) {
    listener_.tick(input_.centred);
    schedule_.tick(held);
    if (schedule_.elapsed() == 0) start_cycle();
  }
  // In a crowd, ICA knows best who is who. These are its talkers' powers, so many samples ago.
  void hear_outputs(const ByOutput& powers, int ago);
  // Those of its sources, in its own order, once a hop.
  void hear_sources(const ByOutput& powers, const ByOutput& liveliness, float hop_s, int ago) {
    crowding_.hear_sources(powers, liveliness, talk(), listener_.stood_out(ago), hop_s);
  }

  float talk() const { return listener_.talk(); }
  const Lineup& lineup() const { return roster_.lineup(); }
  const Crowding& crowding() const { return crowding_; }
  const Shapes& shapes() const { return shapes_; }
  // Against the first live microphone, or NaN.
  float delay_s(int output, int channel) const { return delays_s_(output, channel); }

 private:
  std::vector<Step> make_steps();
  void start_cycle();
  void take_moments();
  void take_verdict();
  void locate(int output, const VerdictView& verdict);

  const Hearing& input_;
  int channels_, moment_samples_;
  float frame_s_;
  LiveListener listener_;
  Memory memory_;
  CueSheet cues_;
  Bearings bearings_;
  Judge judge_;
  Roster roster_;
  Crowding crowding_;
  Shapes shapes_;
  Schedule schedule_;
  Eigen::ArrayXXf output_powers_;  // (outputs x moments), of the last cycle and then of this one
  Eigen::ArrayXXf delays_s_;       // (outputs x channels)
  bool has_news_ = false, needs_shapes_ = true;  // in this cycle
};

}  // namespace mbica::detail
