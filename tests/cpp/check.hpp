#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

bool register_test(const char* name, void (*body)());

// Calls of malloc and its kin so far, on this thread.
std::size_t allocations();

#define TEST(name)                                             \
  static void name();                                          \
  static const bool name##_known = register_test(#name, name); \
  static void name()

#define CHECK(...) \
  ((__VA_ARGS__)   \
       ? void()    \
       : throw std::logic_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__))

// Whether the call throws std::invalid_argument with these words in its message.
template <class Call>
bool refuses(const char* words, Call call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}
