// What a frame's spectrum says of its sound, wherever that comes from.
#pragma once

#include "scene/network.hpp"

namespace mbica::detail {

// The band that is listened to: 140 to 6140 Hz, in the bins of a 64 ms frame.
constexpr double kListeningSeconds = 0.064;
constexpr int kFirstBin = 9, kListenedBins = 384;

constexpr int kCepstra = 16, kPitches = 16;

using ListenedPowers = Eigen::Array<float, 1, kListenedBins>;

// The sounds of a run of frames, a row for each. It never allocates once it is made.
class FrameSounds {
 public:
  explicit FrameSounds(int frames);

  // Of the frames from `first` on. powers: (frames x kListenedBins), for those alone.
  // noise_floor: what a bin's power must pass to count.
  void describe(int first, const Table& powers, const ListenedPowers& noise_floor);
  // Drops the first frame, and leaves the last row to be described.
  void shift();
  void clear();
  // Of the frames from `first` on, as if there were none before.
  void find_voicing(int first = 0);

  const Table& cues() const { return cues_; }        // that the voicing is found from
  const Table& cepstra() const { return cepstra_; }  // the shape of the spectrum
  const Table& pitches() const { return pitches_; }  // how clearly it has each, from 65 to 450 Hz
  // The share of a frame's new sound that is a voice or music.
  const Eigen::ArrayXf& voicing() const { return voicing_; }

 private:
  void describe_piece(int first, const float* powers, int count, const ListenedPowers& noise);

  const Kernels& kernels_;
  const std::vector<Layer>& layers_;
  const std::vector<Layer>& transforms_;
  Table ripples_, cues_, cepstra_, pitches_;
  Eigen::ArrayXf voicing_;
  Slate audible_, levels_, transformed_, padded_, change_;
};

}  // namespace mbica::detail
