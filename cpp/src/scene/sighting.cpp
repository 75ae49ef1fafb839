#include "scene/sighting.hpp"

#include "dsp/fft.hpp"

namespace mbica::detail {

int moment_samples(int sample_rate) {
  return fft_length(kListeningSeconds * sample_rate) / 2 * kMomentFrames;
}

void Sighting::add(const Sighting& other) {
  for (std::size_t i = 0; i < directions.size(); ++i)
    array_of(directions[i]) += array_of(other.directions[i]);
  live &= other.live;
  talker = std::max(talker, other.talker);
  moments += other.moments;
  evidence += other.evidence;
  voicing += other.voicing;
  log_power += other.log_power;
  cepstrum += other.cepstrum;
  pitches += other.pitches;
}

}  // namespace mbica::detail
