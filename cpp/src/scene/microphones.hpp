#pragma once

#include <Eigen/Core>
#include <limits>
#include <vector>

#include "base/floors.hpp"
#include "mbica/options.hpp"

namespace mbica::detail {

// (sources x microphones), and never on the heap.
using SourceLevels =
    Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxSources, kMaxChannels>;

template <class Ratios>
auto decibels(const Ratios& ratios) {
  return (10 * (ratios + std::numeric_limits<double>::min()).log10()).eval();
}

// How much better each microphone hears each source than it hears the average source.
SourceLevels advantages_db(const SourceLevels& energies);

// A microphone with this advantage over another is the source's own.
constexpr double kOwnDb = 4;
constexpr double kHostDb = 8;  // and with this over every other, it is a host's track
// The most that a host's track holds while they are silent, against the usual powers. Bleed swells
// with a band's own paths and a gain that rides.
constexpr float kOverBleed = 15, kOverNoise = 30;
constexpr float kLingering = 0.5f;  // of the bleed, in the next frame
constexpr float kClearPower = 100;  // of a voice that is heard clearly, against the pauses: 20 dB

template <class Levels>
bool one_leads(const Levels& levels_db, double by_db) {
  return (levels_db > levels_db.maxCoeff() - by_db).count() == 1;
}

// By source, where its level is highest.
std::vector<int> best_microphones(const SourceLevels& levels);

struct MicrophoneChoice {
  int microphone;
  bool own;  // it hears this source far better than the others, as a host's does
};

// For each source, the first microphone, unless another hears it clearly better. The gains are
// unknown, so a level counts only against that microphone's of the other sources, and of the noise.
// energies: (sources x microphones). noise: each microphone's in its quietest moments. Both are in
// the caller's units.
std::vector<MicrophoneChoice> choose_microphones(const Eigen::ArrayXXd& energies,
                                                 const Eigen::ArrayXd& noise, bool sure_noise);

// (talkers x channels). Where a channel's level against a talker's loudest is mostly far below its
// mean, the rest is another who spoke along with them. Moments that are unlike anybody else count
// most.
// powers: (channels x moments). weights: (moments x talkers), 1 where a moment is surely theirs.
SourceLevels without_overlaps(const Eigen::Ref<const Eigen::ArrayXXf>& powers,
                              const Eigen::ArrayXXf& weights);

// By talker: the microphone that hears them, and nobody else, far better than any other, or -1.
// Among hosts, a smaller lead will do.
std::vector<int> own_tracks(const SourceLevels& energies);
bool any_track(const std::vector<int>& tracks);

// Loudest first. Where most have a microphone of their own, those come first, in that order.
std::vector<int> order_sources(const std::vector<double>& energies,
                               const std::vector<MicrophoneChoice>& choices);

}  // namespace mbica::detail
