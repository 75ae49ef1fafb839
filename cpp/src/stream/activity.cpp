#include "stream/activity.hpp"

#include "stream/timing.hpp"

namespace mbica::detail {
namespace {

// Speech reaches this share of the talker's usual power, and this share of the others' at the same
// time, of which a little always leaks.
constexpr float kActiveOfUsual = 0.02f, kActiveOfOthers = 0.1f;
constexpr float kLeastTalk = 0.4f;
constexpr float kLevelSmoothingSeconds = 0.02f, kUsualLevelSeconds = 3;
constexpr float kShortestSeconds = 0.05f, kActiveHoldSeconds = 0.2f;

}  // namespace

void Activity::reset() {
  usual_.setZero(outputs_);
  fall_silent();
}

void Activity::fall_silent() { powers_ = spoken_s_ = left_s_ = ByOutput::Zero(outputs_); }

void Activity::follow(const ByOutput& powers, float talk, const ByOutput& known) {
  powers_ += (1 - std::exp(-hop_s_ / kLevelSmoothingSeconds)) * (powers + kLeastPower - powers_);
  for (int n = 0; n < outputs_; ++n) {
    const float least =
        std::max({kActiveOfUsual * usual_[n], kActiveOfOthers * (powers_.sum() - powers_[n]),
                  kLeastFramePower});
    const bool speaks = known[n] && powers_[n] > least && talk > kLeastTalk;
    spoken_s_[n] = speaks ? std::min(spoken_s_[n] + hop_s_, 1.0f) : 0;
    left_s_[n] = std::max(0.0f, left_s_[n] - hop_s_);
    if (speaks && (left_s_[n] > 0 || spoken_s_[n] > kShortestSeconds))
      left_s_[n] = kActiveHoldSeconds;
    if (talk > kLeastTalk && powers_[n] > powers_.sum() / 2)
      usual_[n] += hop_s_ / kUsualLevelSeconds * (powers_[n] - usual_[n]);
    usual_[n] *= known[n];
  }
}

}  // namespace mbica::detail
