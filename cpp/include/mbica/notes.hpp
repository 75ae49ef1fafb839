// What the library has to say about a recording, as values that a program can act on.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "mbica/export.hpp"

namespace mbica {

// Something that was put right or left out.
struct Note {
  enum class Kind {
    kDeadChannel,
    kDuplicateChannel,
    kNoiseChannel,     // steady sound that no other channel hears
    kIsolatedChannel,  // it shares no sound with the others, and is a source as it is
    kNearlyMono,
    kOutage,       // a microphone failed for a time
    kUnseparated,  // a stretch went to all sources in equal shares
    kTalkerLimit,  // there are more talkers than kMaxSources
    kLeftOut,      // a stretch in which the sources lack much of what sounds like a voice
    kMixChannel,   // it adds up other channels
    kUntouched,    // debleed gives it back as it was
  };

  Kind kind;
  std::string message;              // counts channels from 1
  std::optional<int> channel = {};  // counts them from 0
  std::optional<double> time_s = {};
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
