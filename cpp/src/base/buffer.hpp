#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "base/recycler.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace mbica::detail {

template <class Count>
constexpr Count ceil_div(Count count, Count divisor) {
  return (count + divisor - 1) / divisor;
}

constexpr std::size_t kHugePage = 2 << 20;

// Faulting a large buffer in by small pages costs more than a pass over it.
inline void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#if defined(__linux__)
  if (std::align(kHugePage, kHugePage, start, bytes))
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

// Uninitialised memory, aligned for any vector. Unlike std::vector, it leaves the first touch of
// each page to the thread that fills it.
template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t count = 0, std::shared_ptr<Recycler> recycler = {}) : size_(count) {
    const bool large = count * sizeof(T) >= kHugePage / 2;
    const std::size_t alignment = large ? kHugePage : kCacheLine;
    const std::size_t bytes = ceil_div(count * sizeof(T), alignment) * alignment;
    std::size_t room = bytes + alignment;
    if (large && recycler) {
      Recycler::Block block = recycler->take(room);
      memory_ = {block.bytes.release(), {std::move(recycler), block.size}};
    } else {
      memory_.reset(new char[room]);
    }
    void* start = memory_.get();
    data_ = static_cast<T*>(std::align(alignment, bytes, start, room));
    prefer_huge_pages(start, bytes);
  }

  T* data() { return data_; }
  const T* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  static constexpr std::size_t kCacheLine = 64;

  struct Release {
    std::shared_ptr<Recycler> recycler;
    std::size_t size;

    void operator()(char* bytes) const {
      Recycler::Block block{std::unique_ptr<char[]>(bytes), size};
      if (recycler) recycler->give_back(std::move(block));
    }
  };

  std::unique_ptr<char, Release> memory_{nullptr, Release{}};
  T* data_;
  std::size_t size_;
};

// Equally long rows in one Buffer.
template <class T>
class Rows {
 public:
  Rows() = default;
  Rows(std::size_t count, std::size_t length, std::shared_ptr<Recycler> recycler = {})
      : buffer_(count * length, std::move(recycler)), length_(length) {}

  T* operator[](std::ptrdiff_t row) { return buffer_.data() + row * length(); }
  const T* operator[](std::ptrdiff_t row) const { return buffer_.data() + row * length(); }
  std::ptrdiff_t length() const { return length_; }
  T* begin() { return buffer_.data(); }
  T* end() { return buffer_.data() + buffer_.size(); }

 private:
  Buffer<T> buffer_;
  std::size_t length_ = 0;
};

}  // namespace mbica::detail
