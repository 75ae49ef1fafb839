#pragma once

#include "input/frames.hpp"
#include "methods/demixing.hpp"
#include "scene/scene.hpp"

namespace mbica::detail {

// What was measured on a conditioned recording.
struct Analysis {
  int sample_rate = 0;
  std::vector<int> channels;  // the usable ones
  Gate gate;
  double reverberation = 0;  // as measure_reverberation() gives it
  Scene scene{};
  std::int64_t lead = 0;  // samples at the start that are only there to learn from
};

enum class StageKind { kDereverberation, kPaperDemixing, kDemixing, kFullRank, kWiener };

// A stage, and the STFT that it runs in.
struct Pass {
  StageKind stage;
  Window window;
  int length;
  int hop;                       // at which the stage is applied
  Starts observed;               // the frames that it is fitted to
  std::int64_t wanted_from = 0;  // before this sample, its outputs are left unwritten
};

struct Plan {
  Settings settings;  // n_sources counts the outputs that are estimated
  CountRange count;   // how many of them are kept
  std::vector<Pass> passes;
  bool guided = false;         // the sources are the talkers of the scene, in its order
  bool returns_noise = false;  // the sources get it back, but not all else that they lack
};

enum class Model { kIca, kGuided, kBlind };  // the last two are full-rank

Model choose_model(const Analysis& analysis, const Options& options);

// Decides how to separate. It reads no samples, and refuses a recording too short for its window.
Plan make_plan(const Analysis& analysis, const Options& options);

}  // namespace mbica::detail
