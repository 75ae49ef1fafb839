#pragma once

#include <optional>

#include "stream/activity.hpp"
#include "stream/crowd_filter.hpp"
#include "stream/live_scene.hpp"
#include "stream/turn_filter.hpp"

namespace mbica::detail {

// A stream's parts, a sample at a time. The scene says who has which output, and which of the two
// filters separates them.
class Separator {
 public:
  using Sample = Eigen::Array<float, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kMaxStreamChannels>;

  Separator(const StreamTiming& timing, int channels, int outputs);

  void reset();
  void forget_samples();
  // Of the sample that is due before the next one goes in.
  float output(int n) const { return lead_in_ > 0 ? 0 : outputs_(filled_, n); }
  // What is not `heard` only pushes the last samples out.
  void push(Sample sample, bool heard);

  bool is_active(int output) const { return activity_.is_active(output); }
  float delay_s(int output, int channel) const { return scene_.delay_s(output, channel); }

  bool denoise = true, held = false;

 private:
  void filter_hop();
  ByOutput known() const;  // one for each output that somebody has
  void follow_route();
  ByOutput add_crowd();
  void compare_routes(const Eigen::ArrayXXf& sources);

  const StreamTiming timing_;
  const int ica_sources_;
  const float offset_rate_;
  Hearing input_;
  LiveScene scene_;
  TurnFilter turns_;
  std::optional<CrowdFilter> crowd_;
  Activity activity_;
  Route route_;
  Order sources_;            // by output: ICA's, if it is below their number
  Eigen::ArrayXXd matches_;  // (outputs x ICA's sources): how alike they have been
  float crowd_share_;        // in the output: one or zero, except during a fade
  Eigen::ArrayXf ramp_;
  Eigen::ArrayXXf outputs_;  // of this hop
  Sample offsets_;
  int filled_, lead_in_;
};

}  // namespace mbica::detail
