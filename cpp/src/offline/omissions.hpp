#pragma once

#include "offline/findings.hpp"

namespace mbica::detail {

// The stretches in which a microphone clearly hears a voice that the sources lack.
// kept: by moment, the power of all sources at their microphones, against the findings' levels.
std::vector<Note> find_omissions(const Findings& findings, const std::vector<float>& kept,
                                 int sample_rate);

}  // namespace mbica::detail
