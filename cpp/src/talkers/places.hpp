#pragma once

#include "talkers/clustering.hpp"
#include "talkers/guide.hpp"
#include "talkers/voice.hpp"

namespace mbica::detail {

// Finds the places that a conversation comes from, however few the microphones, and when each
// speaks.
//
// It hears a recording a batch at a time. Each batch is clustered together with a few blocks of
// every place found so far, so a place keeps its number through any silence, in bounded memory.
class Places {
 public:
  Places(int sample_rate, int channels, std::optional<int> wanted);

  // The next blocks of the recording.
  void add(std::vector<BlockDirections> blocks);

  // No places, unless people mostly take turns.
  Guide guide() const;

 private:
  struct Example {
    BlockDirections directions;
    std::int64_t time;
    int place;
  };

  std::vector<int> name_clusters(const std::vector<int>& clusters);
  void thin_examples();
  int resolve(int place) const;
  std::vector<int> find_talkers(const Guide& guide, const std::vector<Voice>& voices) const;

  int block_samples_, channels_;
  std::optional<int> wanted_;
  std::vector<Example> examples_;
  std::vector<int> labels_;       // by block: a place, kNobody or kQuiet
  std::vector<int> merged_into_;  // by place: itself, another, or kNobody
  std::vector<Voice> voices_;     // by place
  float usual_evidence_ = 0;
};

}  // namespace mbica::detail
