#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace mbica::detail {

// Keeps one segment's large blocks of memory for the next. The system would clear every page
// again, which costs more than most passes over it.
class Recycler {
 public:
  struct Block {
    std::unique_ptr<char[]> bytes;
    std::size_t size = 0;
  };

  // At least that large.
  Block take(std::size_t size) {
    const std::lock_guard lock(mutex_);
    const auto like = std::find_if(kept_.begin(), kept_.end(), [&](const Block& block) {
      return size / 2 < block.size && block.size < 3 * size;
    });
    Block block;
    if (like != kept_.end()) {
      block = std::move(*like);
      kept_.erase(like);
    }
    if (block.size >= size) return block;
    block = {};
    size += size / 2;  // room to grow, which costs nothing until it is touched
    return {std::unique_ptr<char[]>(new char[size]), size};
  }

  void give_back(Block block) {
    const std::lock_guard lock(mutex_);
    if (kept_.size() == kMostKept) kept_.erase(kept_.begin());
    kept_.push_back(std::move(block));
  }

 private:
  static constexpr std::size_t kMostKept = 8;

  std::mutex mutex_;
  std::vector<Block> kept_;  // oldest first
};

}  // namespace mbica::detail
