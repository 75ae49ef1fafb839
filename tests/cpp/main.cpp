#include <cstdlib>
#include <iostream>
#include <new>
#include <utility>
#include <vector>

#include "check.hpp"

namespace {

thread_local std::size_t allocation_count = 0;

auto& tests() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

}  // namespace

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

void* operator new(std::size_t size) { return __wrap_malloc(size); }
void* operator new[](std::size_t size) { return __wrap_malloc(size); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return __wrap_malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t) noexcept { std::free(memory); }

std::size_t allocations() { return allocation_count; }

bool register_test(const char* name, void (*body)()) {
  tests().emplace_back(name, body);
  return true;
}

int main() {
  int failed = 0;
  for (const auto& [name, body] : tests()) {
    try {
      body();
    } catch (const std::exception& error) {
      std::cout << name << " failed: " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << tests().size() - failed << " passed, " << failed << " failed\n";
  return failed > 0;
}
