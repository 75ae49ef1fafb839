#include "stream/history.hpp"

#include <cmath>

#include "dsp/lanes.hpp"

namespace mbica::detail {
namespace {

// More recent frames separate better, but take longer to let go of a talker's old place.
constexpr int kRecentFrames = 20;
constexpr int kKeepsakes = 18;       // for each source
constexpr float kQuietPower = 0.5f;  // of a source's mean: a quieter frame shows little
constexpr float kClearShare = 0.6f;  // of a source's best rating

// The level is that of the recent peaks. Frames far below it are not remembered. Nor is a bang,
// which would drown the rest.
constexpr float kGateDb = 30, kBangDb = 9;
constexpr int kLongestBangFrames = 6;  // what stays loud for longer is the new level
constexpr float kLevelDecayDb = 0.1f, kPausedDecayDb = 0.01f;  // per frame
constexpr float kEmptyRange = 1e-10f;

}  // namespace

int History::capacity(int sources) { return kRecentFrames + sources * kKeepsakes; }

History::History(int channels, int sources, int bins)
    : channels_(channels),
      sources_(sources),
      bins_(bins),
      rows_(capacity(sources), channels * bins),
      powers_(capacity(sources) * sources),
      ratings_(capacity(sources), sources),
      arrivals_(capacity(sources)),
      is_keepsake_(capacity(sources)) {
  std::fill(rows_.begin(), rows_.end(), 0.0f);  // no page is first touched on the audio thread
  reset();
}

Spectra History::spectra() const {
  return {rows_[0], frames_, bins_, channels_, rows_.length(), 1, bins_};
}

void History::reset() {
  forget_powers();
  admitted_ = frames_ = loud_frames_ = 0;
  level_db_ = 0;
  ratings_.setZero();
  drop_keepsakes();
}

bool History::is_worth_keeping(float range) {
  if (range < kEmptyRange) return false;
  const float db = 20 * std::log10(range);
  if (frames_ == 0) level_db_ = db;
  const bool level_is_known = frames_ > kLongestBangFrames;
  loud_frames_ = level_is_known && db > level_db_ + kBangDb ? loud_frames_ + 1 : 0;
  if (0 < loud_frames_ && loud_frames_ <= kLongestBangFrames) return false;
  const bool paused = db < level_db_ - kGateDb;
  level_db_ = std::max(db, level_db_ - (paused ? kPausedDecayDb : kLevelDecayDb));
  return !paused;
}

std::optional<int> History::admit(float range) {
  if (!is_worth_keeping(range)) return {};
  int slot = frames_;
  if (frames_ < static_cast<int>(arrivals_.size())) {
    ++frames_;
  } else {
    slot = 0;
    for (int other = 1; other < frames_; ++other) {
      if (std::pair(is_keepsake_[other], arrivals_[other]) <
          std::pair(is_keepsake_[slot], arrivals_[slot]))
        slot = other;
    }
  }
  arrivals_[slot] = admitted_++;
  return slot;
}

void History::add_powers(const Lanes* powers) {
  for (int i = 0; i < sources_ * frames_; ++i) array_of(powers_[i]) += array_of(powers[i]);
  ++tiles_;
}

// A source's share of each frame, as a mean over bands.
void History::rate(int lanes) {
  for (int t = 0; t < frames_; ++t) {
    LaneArray total = LaneArray::Constant(kQuietPower * tiles_);
    for (int n = 0; n < sources_; ++n) total += array_of(powers_[n * frames_ + t]);
    for (int n = 0; n < sources_; ++n)
      ratings_(t, n) = (array_of(powers_[n * frames_ + t]) / total).head(lanes).mean();
  }
}

void History::forget_powers() {
  std::fill(powers_.begin(), powers_.end(), Lanes{});
  tiles_ = 0;
}

// The latest frames that show a source clearly, and not the clearest, which would tie it to a place
// that it has left.
void History::choose_keepsakes(int lanes) {
  rate(lanes);
  forget_powers();
  for (int n = 0; n < sources_; ++n) {
    const float best = ratings_.col(n).maxCoeff();
    for (int t = 0; t < frames_; ++t) {
      if (ratings_(t, n) > kClearShare * best) ratings_(t, n) = best + 1.0 * arrivals_[t];
    }
  }
  drop_keepsakes();
  for (int i = 0; i < sources_ * kKeepsakes; ++i) {
    int best;
    ratings_.col(i % sources_).head(frames_).maxCoeff(&best);
    is_keepsake_[best] = true;
    ratings_.row(best).setConstant(-1);
  }
  ratings_.setZero();
}

}  // namespace mbica::detail
