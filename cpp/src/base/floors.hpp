// Floors under what is divided by. Signals arrive near unit power.
#pragma once

namespace mbica::detail {

constexpr float kDigitalSilence = 1e-9f;  // a power that counts as no sound at all
constexpr float kNearZero = 1e-20f;       // too small to change any sum of real sound

}  // namespace mbica::detail
