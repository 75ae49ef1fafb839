// What a frame's spectrum says of its sound, wherever that comes from.
#pragma once

#include "scene/network.hpp"

namespace mbica::detail {

// The band that is listened to: 140 to 6140 Hz, in the bins of a 64 ms frame.
constexpr double kListeningSeconds = 0.064;
constexpr int kFirstBin = 9, kListenedBins = 384;

constexpr int kCepstra = 16, kPitches = 16;

// Each has a row for every frame.
struct FrameSounds {
  Table cues;     // for find_voicing
  Table cepstra;  // the shape of the spectrum
  Table pitches;  // how clearly it has each pitch, from 65 to 450 Hz
};

// powers: (frames x kListenedBins). noise_floor: what a bin's power must pass to count.
FrameSounds describe_frames(const Table& powers, const Eigen::RowVectorXf& noise_floor);

// For each frame, the share of its new sound that is a voice or music.
Eigen::ArrayXf find_voicing(const Table& cues);

}  // namespace mbica::detail
