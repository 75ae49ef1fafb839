#pragma once

#include "scene/judge.hpp"
#include "stream/lineup.hpp"
#include "stream/live_listener.hpp"

namespace mbica::detail {

constexpr int kMostRemembered = 40;  // sightings

// A number for each sighting, and never on the heap.
using BySighting = Eigen::Array<float, Eigen::Dynamic, 1, 0, kMostRemembered>;

// Zero for whatever may well be noise, of which there can be any amount.
inline float sure_voice(const VerdictView& verdict, int sighting) {
  return std::clamp(4 * verdict.voice[sighting] - 2.5f, 0.0f, 1.0f);
}

// All that a stream has heard, as a few sightings that slowly forget. It never allocates once it is
// made.
class Memory {
 public:
  struct Label {
    int output;       // that has the sighting's talker, or kNobody
    float recent;     // its moments, each by how lately it was heard
    int verdicts;     // that it has had
    int tenure;       // how many of those have left it with this output
    float freshness;  // falls from one as its talker goes on speaking

    void move_to(int other) {
      if (other != output) output = other, tenure = 0;
    }
  };

  explicit Memory(int channels);

  void reset();
  // Takes the next moment. Returns whether it held enough sound to become a sighting.
  bool add(const Sighting& moment, int output);
  void set_live_channels(std::uint32_t live);
  // One verdict can be a fluke, so this blends who is who with the earlier ones.
  void steady(SquareView same);
  // Joins those that are surest to be one talker in one place, until another cycle fits.
  void make_room(const VerdictView& verdict, const SquareView& likeness);

  int count() const { return count_; }
  const Sighting* sightings() const { return sightings_.data(); }
  const NeighbourCounts& neighbours() const { return neighbours_; }
  Label& label(int sighting) { return labels_[sighting]; }
  const Label& label(int sighting) const { return labels_[sighting]; }
  // How much each says about one talker.
  BySighting clear_moments(const VerdictView& verdict) const;

  // The newest moment has an age of zero. One with too little sound has no sighting: kNobody.
  int sighting_at(int age) const { return timeline_[age].sighting; }
  float voicing_at(int age) const { return timeline_[age].voicing; }

 private:
  struct Entry {
    int sighting;
    float voicing;
  };

  void count_neighbours(int later);
  void join(int kept, int other);
  void forget_some(int sighting, float kept_share);
  void remove(int sighting);
  void rename(int from, int to);

  std::vector<Sighting> sightings_;
  std::array<Label, kMostRemembered> labels_;
  NeighbourCounts neighbours_;
  std::array<Entry, kNeighbourReaches.back() + 1> timeline_;
  Eigen::MatrixXf same_;   // as last blended
  Eigen::ArrayXXf costs_;  // of joining two
  int count_, moments_heard_;
};

}  // namespace mbica::detail
