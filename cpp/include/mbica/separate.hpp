#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "mbica/audio.hpp"
#include "mbica/notes.hpp"
#include "mbica/options.hpp"

namespace mbica {

// All that a separation finds, apart from the sound itself.
struct Summary {
  Settings settings;
  std::vector<std::complex<float>> demixing;  // [bin][source][channel], the best fixed filter
  std::vector<int> microphones;               // for each source, the channel that it is taken from
  std::vector<Turn> turns;                    // in order of start; they may overlap
  std::vector<Note> notes;
  Talkers talkers;  // for a later part of the meeting; the paper's methods know none
};

// Separated sound. It is not delayed, and the images and the residual add up to the mixture.
// Views live as long as this does.
struct Sound {
  std::size_t samples = 0;
  int channels = 0;
  std::vector<float> images;         // [source][sample][channel]
  std::vector<float> residual_data;  // [sample][channel]
  std::vector<float> source_data;    // [source][sample]
  std::vector<float> shadow_data;    // [shadow][source][sample]

  // One source as every microphone heard it.
  Input image(int source) const {
    return Input::interleaved(images.data() + source * samples * channels, samples, channels);
  }
  // What belongs to no source.
  Input residual() const { return Input::interleaved(residual_data.data(), samples, channels); }
  // Every source at its microphone, one in each channel of the view.
  Input sources() const {
    return Input::planar(source_data.data(), samples,
                         static_cast<int>(source_data.size() / samples));
  }
  // What the very same filters made of one of the options' shadows.
  Input shadow(int index) const {
    return Input::planar(shadow_data.data() + index * source_data.size(), samples,
                         sources().channels());
  }
};

// The sources come loudest first or, where most have a microphone of their own, in that order.
struct Result : Summary, Sound {
  // For each channel, against the first usable one. Each call measures them.
  std::vector<double> delays_s(int source) const {
    return find_delays_s(image(source), settings.sample_rate, settings.channels.front());
  }
};

MBICA_API Result separate(Input mixture, int sample_rate, const Options& options = {});

// Writes the sources into the caller's buffer, which may be the mixture's own. Its channel count is
// the number of sources.
MBICA_API Settings separate(Input mixture, int sample_rate, Output sources, Options options = {});

// Fills the buffer from sample `start` on, and returns how many samples there were: 0 at the
// end. It is called for consecutive pieces, in up to two readings that each start at 0.
using Reader = std::function<std::size_t(std::size_t start, Output buffer)>;
// Takes the next piece. Sources keep their numbers, but one more may join in any piece.
using Writer = std::function<void(const Sound& piece)>;

// The summary numbers the sources as `separate` would. `order` has their numbers in the pieces.
struct OrderedSummary : Summary {
  std::vector<int> order;
};

// A recording of any length, in bounded memory.
MBICA_API OrderedSummary separate_in_pieces(const Reader& read, int channels, int sample_rate,
                                            const Writer& write, const Options& options = {});

}  // namespace mbica
