#pragma once

#include "input/feeds.hpp"
#include "offline/identity.hpp"
#include "offline/outputs.hpp"
#include "offline/segmenter.hpp"
#include "offline/survey.hpp"
#include "offline/tracks.hpp"

namespace mbica::detail {

// How a recording reaches a session.
struct Delivery {
  bool in_memory = false;    // all at once, so that one fixed filter can serve any length
  bool lossy = false;        // through a codec that may have made close channels identical
  int first_microphone = 0;  // the one that sources come from, unless another hears them better
  bool tracks = false;  // it is debled: there are no sources, and the tracks stand in the residual
};

// One recording, from the caller's samples to the caller's sources. A driver runs this loop:
//
//   survey() every piece;
//   until is_finished(): if next() gives a separation, run its passes, settle() and write();
//                        otherwise feed() the next piece of a second reading.
//
// A short recording is kept from the survey, and needs no second reading.
class Session {
 public:
  Session(int channels, int sample_rate, Options options, Delivery delivery, Workers& workers);
  Session(const Session&) = delete;  // its parts point at each other

  // `last` ends the first reading, and refuses a recording that cannot be separated.
  template <class Sample>
  void survey(AudioView<const Sample> piece, bool last);
  // Before the survey. They must outlive the session.
  void set_shadows(std::vector<Input> shadows);
  int shadows() const { return static_cast<int>(options_.shadows.size()); }
  std::int64_t samples() const { return findings_.samples; }
  int first_channel() const { return outputs_->first_channel(); }

  bool is_finished() const { return written_ == findings_.samples; }
  template <class Sample>
  void feed(AudioView<const Sample> piece) {
    segmenter_->feed(piece);
  }
  Separation* next();

  // The size of the next piece. There may be more sources than in the last.
  struct Piece {
    int sources;
    std::int64_t samples;
  };
  Piece settle();
  // Every piece must ask for the same kinds of output.
  void write(const Destination& destination);

  OrderedSummary summarise() const;
  double misplaced_energy() const { return outputs_->misplaced_energy(); }

 private:
  template <class Sample>
  void survey_batch(AudioView<const Sample> batch, bool whole);
  void conclude();
  void check_findings();
  std::vector<Note> notes_for_tracks() const;
  void add_shadows();
  void restore_from(std::int64_t start, const Destination& destination) const;
  void cross_fade(const Destination& destination) const;
  int sources() const { return delivery_.tracks ? 0 : outputs_->count(); }
  bool is_whole() const { return segment_->end - segment_->start == findings_.samples; }

  int channels_, sample_rate_;
  Options options_;
  Delivery delivery_;
  Workers& workers_;
  std::vector<Role> chosen_;
  std::int64_t batch_samples_, written_ = 0;
  std::optional<Backlog> unsurveyed_;
  std::optional<Survey> survey_;
  std::optional<Recording> kept_;
  Feeds feeds_;
  Findings findings_;
  std::optional<Segmenter> segmenter_;
  std::optional<Outputs> outputs_;
  std::optional<Segment> segment_;
  Identities identities_;
  std::vector<Routing> routings_;
  std::optional<Tracks> tracks_;
  Sound fading_;  // the last segment's version of the next one's first samples
  std::vector<Note> notes_;
  bool in_order_ = false;
};

enum class Parts { kAll, kSources };

// Sizes the sound, and returns where to write it.
Destination make_room(Sound& sound, int sources, std::int64_t samples, int channels, int shadows,
                      Parts parts = Parts::kAll);

}  // namespace mbica::detail
