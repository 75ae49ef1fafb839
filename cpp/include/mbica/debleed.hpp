// For a recording with a track for each person: every track without the others.
#pragma once

#include "mbica/separate.hpp"

namespace mbica {

struct DebleedOptions {
  bool denoise = false;  // true takes out the room tone too
  std::optional<int> threads;
  std::function<bool()> cancelled;  // as in Options
};

// `cleaned` has the shape of `tracks`, and may not overlap it. A channel that is nobody's own, such
// as a mix or a jingle, comes back as it was.
MBICA_API std::vector<Note> debleed(Input tracks, int sample_rate, Output cleaned,
                                    const DebleedOptions& options = {});

// A recording of any length, in bounded memory. `write` takes the next piece of all the tracks.
MBICA_API std::vector<Note> debleed_in_pieces(const Reader& read, int channels, int sample_rate,
                                              const std::function<void(Input piece)>& write,
                                              const DebleedOptions& options = {});

}  // namespace mbica
