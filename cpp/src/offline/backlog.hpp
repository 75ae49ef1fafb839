#pragma once

#include <vector>

#include "dsp/framing.hpp"
#include "input/copying.hpp"

namespace mbica::detail {

// The samples of a recording that have arrived and are still needed, channel by channel.
class Backlog {
 public:
  explicit Backlog(int channels) : rows_(channels) {}

  // Positions count from the recording's start.
  std::int64_t start() const { return start_; }
  std::int64_t end() const { return start_ + samples(); }
  std::int64_t samples() const { return static_cast<std::int64_t>(rows_.front().size()); }

  template <class Sample>
  void append(AudioView<const Sample> piece) {
    for (std::size_t c = 0; c < rows_.size(); ++c) {
      const std::size_t before = rows_[c].size();
      rows_[c].resize(before + piece.samples());
      copy_channel(piece, static_cast<int>(c), rows_[c].data() + before);
    }
  }
  void append(const Backlog& other, std::int64_t first, std::int64_t last) {
    for (std::size_t c = 0; c < rows_.size(); ++c) {
      const float* from = other.row(static_cast<int>(c), first);
      rows_[c].insert(rows_[c].end(), from, from + (last - first));
    }
  }
  // It keeps its room.
  void clear() {
    for (auto& row : rows_) row.clear();
    start_ = 0;
  }
  void drop_before(std::int64_t position) {
    if (position <= start_) return;
    for (auto& row : rows_) row.erase(row.begin(), row.begin() + (position - start_));
    start_ = position;
  }

  float* row(int channel, std::int64_t position) {
    return rows_[channel].data() + (position - start_);
  }
  const float* row(int channel, std::int64_t position) const {
    return rows_[channel].data() + (position - start_);
  }
  // Valid until the next call of anything.
  Input view(std::int64_t first, std::int64_t last) {
    pointers_.clear();
    for (std::size_t c = 0; c < rows_.size(); ++c)
      pointers_.push_back(row(static_cast<int>(c), first));
    return Input::planar(pointers_.data(), last - first, static_cast<int>(rows_.size()));
  }

 private:
  std::vector<std::vector<float>> rows_;
  Signals pointers_;
  std::int64_t start_ = 0;
};

}  // namespace mbica::detail
