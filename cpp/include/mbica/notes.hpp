// What the library has to say about a recording, as values that a program can act on.
#pragma once

#include <stdexcept>
#include <string>

#include "mbica/export.hpp"

namespace mbica {

// Something that was put right or left out.
struct Note {
  enum class Kind { kDeadChannel, kDuplicateChannel };

  Kind kind;
  int channel;          // counted from 0
  std::string message;  // counts channels from 1
};

// Input that cannot be separated. what() names the cause and the remedy.
class MBICA_API Refusal : public std::invalid_argument {
 public:
  enum class Kind { kOption, kFormat, kNotFinite, kSilent, kTooShort, kTooFewChannels };

  Refusal(Kind kind, const std::string& marked_message);

  Kind kind() const noexcept { return kind_; }
  // With each option's name in braces, for a front end that spells them its own way.
  const std::string& marked_message() const noexcept { return marked_message_; }

 private:
  Kind kind_;
  std::string marked_message_;
};

}  // namespace mbica
