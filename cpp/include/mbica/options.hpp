#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "mbica/export.hpp"
#include "mbica/talkers.hpp"

namespace mbica {

// Input past these limits is refused before anything large is allocated.
constexpr int kMaxChannels = 32;
constexpr int kMaxSources = 8;
constexpr int kMaxStreamChannels = 8;
constexpr int kMaxStreamSources = 8;
constexpr int kMinSampleRate = 4000;
constexpr int kMaxSampleRate = 384000;
constexpr int kMinWindowLength = 16;
constexpr int kMaxWindowLength = 1 << 19;
constexpr int kMaxHopsPerWindow = 32;
constexpr int kMaxLateralBins = 16;

enum class Method {
  kAuto,      // the default, which chooses its settings from the recording
  kFdica,     // the paper's baseline: each bin on its own
  kMbica,     // with the frames of lateral bins
  kSubmbica,  // with every F-th frame of lateral bins
};

// Whatever is left empty is chosen for the recording.
struct Options {
  Method method = Method::kAuto;
  std::optional<int> n_sources;      // default: kAuto counts them; else one per usable channel
  std::optional<int> window_length;  // samples
  std::optional<int> hop_length;     // samples; default: a quarter of the window
  std::optional<int> lateral_bins;   // the paper's L
  std::optional<int> subsample;      // the paper's F
  bool linear = false;               // true keeps kAuto to one fixed filter
  std::optional<int> threads;        // default: the cores this process may use
  // Polled on the calling thread. Once it returns true, the call throws Cancelled.
  std::function<bool()> cancelled;
  std::vector<int> channels;  // which to use, counted from 0; default: all usable ones
  bool denoise = true;        // false shares the noise among the sources
  bool dereverb = false;      // true keeps each source's first 50 ms of echoes, and drops the rest
  std::vector<Turn> turns;    // who speaks when, roughly; the sources keep these numbers
  std::optional<Talkers> talkers;  // an earlier result's, who keep their numbers
  std::vector<Input> shadows;      // shaped like the mixture; they go through the same filters
};

class MBICA_API Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the separation was cancelled") {}
};

enum class Window { kHamming, kSine };

// What a separation used.
struct Settings {
  Method method = Method::kAuto;
  int sample_rate = 0;
  int n_sources = 0;
  Window window = Window::kSine;
  int window_length = 0;
  int hop_length = 0;
  int lateral_bins = 0;
  int subsample = 1;
  int wiener_length = 0;      // the Wiener stage's window in samples, or 0 without that stage
  std::vector<int> channels;  // those in the estimate; notes say why any other is left out
};

}  // namespace mbica
