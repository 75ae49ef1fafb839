// Refusals of what is wrong on sight, before anything is allocated. Each includes the one before.
#pragma once

#include "mbica/options.hpp"

namespace mbica::detail {

constexpr double kLeastSoundSeconds = 0.1;

// Whether the caller has said which number each talker gets.
inline bool has_numbers(const Options& options) {
  return !options.turns.empty() || options.talkers;
}

void check_options(const Options& options);
void check_format(int channels, int sample_rate, const Options& options);

// Sets the method and its lateral bins, or refuses those that it cannot have.
Settings choose_method(const Options& options);

void require_sound(double samples, int sample_rate, double needed_samples, const char* remedy);

}  // namespace mbica::detail
