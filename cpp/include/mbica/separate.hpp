#pragma once

#include <complex>
#include <vector>

#include "mbica/audio.hpp"
#include "mbica/notes.hpp"
#include "mbica/options.hpp"

namespace mbica {

// The sources, loudest first. They are as long as the mixture, not delayed, and add up to it.
struct Result {
  Settings settings;
  std::size_t samples = 0;
  int channels = 0;
  std::vector<float> images;                  // [source][sample][channel]
  std::vector<std::complex<float>> demixing;  // [bin][source][channel], the linear stage
  std::vector<Note> notes;

  // One source as every microphone heard it. The view lives as long as this result.
  Input image(int source) const {
    return Input::interleaved(images.data() + source * samples * channels, samples, channels);
  }
  // Every source at the first usable microphone, one in each channel of the view.
  Input sources() const {
    return Input::strided(images.data() + settings.channels.front(), samples, settings.n_sources,
                          channels, samples * channels);
  }
};

MBICA_API Result separate(Input mixture, int sample_rate, const Options& options = {});

// Writes the sources at the first usable microphone into the caller's buffer, which may be the
// mixture's own. Its channel count is the number of sources.
MBICA_API Settings separate(Input mixture, int sample_rate, Output sources, Options options = {});

}  // namespace mbica
