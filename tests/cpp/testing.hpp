#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <mbica/notes.hpp>
#include <string>

// Calls of malloc, operator new and all their kin so far, on this thread.
std::size_t allocations();

// Whether the call is refused with these words in its message.
template <class Call>
bool refuses(const char* words, Call call) {
  try {
    call();
  } catch (const mbica::Refusal& refusal) {
    return std::string(refusal.what()).find(words) != std::string::npos;
  }
  return false;
}
