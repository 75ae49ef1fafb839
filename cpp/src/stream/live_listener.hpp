#pragma once

#include <array>

#include "dsp/fft.hpp"
#include "scene/sighting.hpp"
#include "stream/noise_floor.hpp"
#include "stream/sample_ring.hpp"

namespace mbica::detail {

constexpr int kCycleMoments = 3;  // between two verdicts

// The scene's first step, a frame at a time.
class LiveListener {
 public:
  LiveListener(int sample_rate, int channels);

  void reset();
  int span() const { return fft_.length(); }  // of the input that it reads
  // Call for each sample, once that is in the ring.
  void tick(const SampleRing& input) {
    if (++filled_ == fft_.length() / 2) hear_frame(input);
  }

  // Those of the last whole cycle. They last for one moment into the next.
  const std::array<Sighting, kCycleMoments>& moments() const { return moments_; }
  // Whether one of those holds nothing but steady noise.
  bool is_steady(int moment) const { return is_steady_[moment]; }
  // Whether anything stood out from the noise, so many samples ago.
  bool stood_out(int ago) const;
  // How surely a voice or music sounds now.
  float talk() const { return talk_; }

 private:
  static constexpr int kCycleFrames = kCycleMoments * kMomentFrames;
  static constexpr int kFrames = kCycleFrames + 16;  // the voicing looks that far back

  void hear_frame(const SampleRing& input);
  ListenedPowers measure(const SampleRing& input);
  void pool_directions(Sighting& moment);
  void add_sounds();

  const Kernels& kernels_;
  int channels_;
  Fft fft_;
  Fft::Scratch scratch_;
  int bands_;
  Eigen::ArrayXf window_;
  Eigen::ArrayXXcf spectra_;
  Rows<Lanes> samples_, weights_;  // by band: [frame of the moment]
  std::vector<Lanes> products_, sums_;
  NoiseFloor floor_;
  Table powers_;  // of the last frame
  FrameSounds sounds_;
  Eigen::Array<float, kFrames, 1> evidence_, log_powers_, peaks_;
  std::array<Sighting, kCycleMoments> moments_;
  std::array<bool, kCycleMoments> is_steady_{};
  float talk_;
  int filled_, frame_, known_frames_;
};

}  // namespace mbica::detail
