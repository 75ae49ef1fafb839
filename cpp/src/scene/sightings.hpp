// All that has been heard of a recording, as a few sightings and when each was made.
#pragma once

#include "mbica/options.hpp"
#include "scene/bearings.hpp"

namespace mbica::detail {

class Sightings {
 public:
  static constexpr int kNone = -1;

  // Any that are `known` were made before the recording began.
  explicit Sightings(int channels, std::vector<Sighting> known = {});

  // Takes the next moment. Those that hold enough sound wait, and are pooled a window at a time.
  void add(Sighting moment);
  // Pools those that wait.
  void flush();
  // Makes one of each group. groups: by sighting, numbered in order of first member.
  // Crowded ones give it their moments alone: many like blends of two talkers would add up to what
  // looks like a third.
  void join(const std::vector<int>& groups);
  void mark_crowded(int sighting) { sightings_[sighting].crowded = true; }

  // For channels, as bits, that turn out to have been silent and not faulty.
  void count_as_live(std::uint32_t channels);

  const std::vector<Sighting>& all() const { return sightings_; }
  int channels() const { return channels_; }
  int count() const { return static_cast<int>(sightings_.size()); }
  CueSheet cues() const;
  // Do two channels differ in level alone? Microphones never do, but a codec's copies may.
  bool lack_delays() const;

  // How many talkers there seemed to be before any sightings were joined, or zero.
  int first_count = 0;

  std::int64_t moments() const { return static_cast<std::int64_t>(timeline_.size()); }
  int sighting_at(std::int64_t moment) const;
  float voicing_at(std::int64_t moment) const { return timeline_[moment].voicing; }

 private:
  struct Entry {
    int first_sighting;  // as numbered when it was pooled
    float voicing;
  };

  void count_neighbours(std::int64_t moment);

  int channels_;
  std::vector<Sighting> sightings_, waiting_;
  std::vector<std::int64_t> waiting_moments_;
  std::vector<Entry> timeline_;  // by moment
  std::vector<int> now_;         // by first sighting, the one that it is part of now
  NeighbourCounts neighbours_;
  Eigen::VectorXf counted_;  // by sighting: its moments in those counts
};

}  // namespace mbica::detail
