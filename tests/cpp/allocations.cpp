// Eigen allocates with malloc, which the linker sends here. Every operator new leads to it too.
#include <Eigen/Core>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

#include "kernels/kernels.hpp"
#include "testing.hpp"

namespace {

thread_local std::size_t allocation_count = 0;

}  // namespace

#if defined(__linux__)
extern "C" {
void* __real_malloc(std::size_t);
void* __real_calloc(std::size_t, std::size_t);
void* __real_realloc(void*, std::size_t);
void* __wrap_malloc(std::size_t size) { return ++allocation_count, __real_malloc(size); }
void* __wrap_calloc(std::size_t n, std::size_t size) {
  return ++allocation_count, __real_calloc(n, size);
}
void* __wrap_realloc(void* old, std::size_t size) {
  return ++allocation_count, __real_realloc(old, size);
}
}
#else  // other linkers cannot wrap, so only operator new is counted
static void* __wrap_malloc(std::size_t size) { return ++allocation_count, std::malloc(size); }
#endif

void* operator new(std::size_t size) { return __wrap_malloc(size); }
void* operator new[](std::size_t size) { return __wrap_malloc(size); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return __wrap_malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }

// The block's own address is kept just below the aligned one.
void* operator new(std::size_t size, std::align_val_t alignment) {
  std::size_t room = size + static_cast<std::size_t>(alignment);
  void* block = __wrap_malloc(room + sizeof(void*));
  void* start = static_cast<void**>(block) + 1;
  static_cast<void**>(std::align(static_cast<std::size_t>(alignment), size, start, room))[-1] =
      block;
  return start;
}
void* operator new[](std::size_t size, std::align_val_t alignment) {
  return operator new(size, alignment);
}
void operator delete(void* memory, std::align_val_t) noexcept {
  if (memory) std::free(static_cast<void**>(memory)[-1]);
}
void operator delete[](void* memory, std::align_val_t alignment) noexcept {
  operator delete(memory, alignment);
}
void operator delete(void* memory, std::size_t, std::align_val_t alignment) noexcept {
  operator delete(memory, alignment);
}

std::size_t allocations() { return allocation_count; }

#if defined(__linux__)
TEST_CASE("plain, aligned and Eigen's allocations are all counted") {
  const std::size_t before = allocations();
  const std::vector<int> plain(9);
  const std::vector<mbica::detail::Lanes> aligned(9);
  const Eigen::ArrayXf eigens = Eigen::ArrayXf::Zero(9);
  const void* volatile used[] = {plain.data(), aligned.data(), eigens.data()};
  CHECK(allocations() - before == std::size(used));
}
#endif
