// Blind separation of sound sources recorded by two or more microphones in a room.
//
// Input that cannot be separated throws a Refusal, which is a std::invalid_argument.
// Nothing in the library prints or aborts.
#pragma once

#include "mbica/audio.hpp"
#include "mbica/debleed.hpp"
#include "mbica/notes.hpp"
#include "mbica/options.hpp"
#include "mbica/separate.hpp"
#include "mbica/spectra.hpp"
#include "mbica/stream.hpp"
#include "mbica/talkers.hpp"
