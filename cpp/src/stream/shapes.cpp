#include "stream/shapes.hpp"

#include "dsp/framing.hpp"
#include "stream/bands.hpp"

namespace mbica::detail {
namespace {

constexpr float kShapedToHz = 8000;
constexpr float kLeastMass = 1e-2f;  // in frames: a class that was never heard has no direction
constexpr int kEntriesInJob = 128;
constexpr int kShapeRounds = 2;
constexpr float kKeptFrames = 60;  // of a class's own, over which it forgets
constexpr int kFadingMoments = 6;  // moments, over which a presence fades
constexpr float kFade = 0.6f;      // for each of those
constexpr float kFarActivity = 0.002f, kLiveNoiseActivity = 0.1f;  // against one in a solo
constexpr float kLeastShapeBias = 0.05f, kBiasExponent = 0.3f;
// Of the talkers' mean shape, which has a frame for each channel.
constexpr float kUsualShare = 0.15f;
constexpr float kStrangerMass = 2, kStrangerLoading = 0.02f;  // in frames, and against that

}  // namespace

Shapes::Shapes(const StreamTiming& timing, int channels, int outputs)
    : kernels_(choose_kernels()),
      channels_(channels),
      entries_(channels * channels),
      outputs_(outputs),
      classes_(outputs + 1),
      frame_hop_(moment_samples(timing.sample_rate) / kFramesInMoment),
      lag_frames_((timing.turn_length + timing.turn_kept) / 4 / frame_hop_),
      fft_(timing.turn_length),
      scratch_(fft_.make_scratch()),
      bands_(ceil_div(fft_.bins(), kLanes)),
      speech_bands_(
          std::min<int>(bands_, kShapedToHz * fft_.length() / timing.sample_rate / kLanes)),
      window_(lopsided_window(fft_.length(), timing.turn_kept / 2)),
      spectra_(Eigen::ArrayXXcf::Zero(bands_ * kLanes, channels)),
      samples_(bands_, kFrames * 2 * channels),
      kept_(bands_, classes_ * entries_),
      drafts_(zero_bands(bands_, classes_ * entries_)),
      shapes_(bands_, classes_ * entries_),
      scaled_(bands_, classes_ * entries_),
      products_(kFrames * entries_),
      sums_(classes_ * entries_),
      masses_(classes_),
      usual_(entries_),
      posteriors_(classes_ * kFrames),
      weights_(posteriors_.size()),
      posterior_sums_(posteriors_.size()) {
  reset();
}

void Shapes::reset() {
  for (Rows<Lanes>* rows : {&samples_, &kept_, &shapes_, &scaled_})
    std::fill(rows->begin(), rows->end(), Lanes{});
  for (int i = 0; i < bands_ * classes_; ++i) {
    for (Rows<Lanes>* rows : {&shapes_, &scaled_})
      add_to_diagonal(1, channels_, rows->begin() + i * entries_);
  }
  ready_.setZero(outputs_);
  ready_stranger_ = newest_block_ = filled_blocks_ = 0;
}

void Shapes::append_steps(const SampleRing& input, const Schedule& schedule, const Lineup& lineup,
                          const bool& wanted, std::vector<Step>& steps) {
  steps.push_back({1, [this, &lineup](int, int) { read_guide(lineup); }});
  steps.push_back({kNewFrames, [this, &input, &schedule](int number, int) {
                     take_frame(input, schedule.elapsed() + (kNewFrames - 1 - number) * frame_hop_,
                                newest_block_ * kNewFrames + number);
                   }});
  for (int round = 0; round < kShapeRounds; ++round) {
    if (round > 0) steps.push_back({1, [this](int, int) { share_priors(); }});
    steps.push_back(
        in_batches(bands_, kEntriesInJob / entries_, [this, round, &wanted](int band, int) {
          if (wanted) improve_band(band, round == 0, round == kShapeRounds - 1);
        }));
  }
  steps.push_back({1, [this, &lineup, &wanted](int, int) {
                     if (wanted) ready_ = lineup.known, ready_stranger_ = stranger_;
                   }});
}

void Shapes::take_frame(const SampleRing& input, int ago, int slot) {
  for (int m = 0; m < channels_; ++m) {
    fft_.forward(input.last(fft_.length(), ago).col(m).data(), window_.data(), &spectra_(0, m),
                 scratch_);
  }
  const int first = slot * 2 * channels_;
  kernels_.split_bands(floats(Frame{spectra_.data(), spectra_.rows()}), channels_, bands_ * kLanes,
                       samples_.length(), samples_[0] + first);
  for (int band = 0; band < bands_; ++band) {
    Lanes* parts = samples_[band] + first;
    LaneArray power = LaneArray::Constant(kLeastPower);
    for (int i = 0; i < 2 * channels_; ++i) power += array_of(parts[i]).square();
    const LaneArray scale = power.rsqrt();
    for (int i = 0; i < 2 * channels_; ++i) array_of(parts[i]) *= scale;
  }
}

void Shapes::read_guide(const Lineup& lineup) {
  newest_block_ = (newest_block_ + 1) % kBlocks;
  filled_blocks_ = std::min(filled_blocks_ + 1, kBlocks);
  fresh_ = lineup.moved.max(1 - lineup.known);
  stranger_ = lineup.stranger;
  sure_ = bias_ = lessons_ = priors_.setZero(kFrames, classes_);
  for (int age = 0; age < kFrames; ++age) {
    const int slot = ((newest_block_ + 1) * kNewFrames - 1 - age + kFrames) % kFrames,
              moment = (age + lag_frames_) / kFramesInMoment;
    // Whoever has just spoken, or is about to, may be speaking under somebody louder.
    ByOutput possible = ByOutput::Zero(outputs_);
    float anybody = 0;
    for (int other = std::max(0, moment - kFadingMoments); other <= moment + kFadingMoments;
         ++other) {
      const float share = std::pow(kFade, std::abs(other - moment));
      possible = possible.max(share * lineup.presence.row(other).transpose());
      anybody = std::max(anybody, share * lineup.voice[other]);
    }
    const float nobody = std::pow(1 - anybody, 4.0f);
    sure_.row(slot) << (lineup.presence.row(moment) + kLeastPrior).cube(), nobody + 1e-9f;
    priors_.row(slot) << (possible + kFarActivity * lineup.known).transpose(),
        kLiveNoiseActivity + nobody;
    bias_.row(slot) << ((possible + kLeastShapeBias * lineup.known).pow(kBiasExponent)).transpose(),
        1;
    if (age >= filled_blocks_ * kNewFrames) continue;
    lessons_.row(slot) << (possible + 1e-6f).transpose(), nobody + kLiveNoiseActivity;
  }
  std::fill(posterior_sums_.begin(), posterior_sums_.end(), Lanes{});
}

// A frame's next priors are its mean posteriors over the band of speech.
void Shapes::share_priors() {
  for (int i = 0; i < priors_.size(); ++i)
    priors_(i) = bias_(i) * (array_of(posterior_sums_[i]).mean() / speech_bands_ + kLeastPrior);
}

// Into the weights and the masses, in which each frame counts by its lesson.
void Shapes::classify(Products products, int first_slot, MixtureModel model) {
  kernels_.classify_columns(products, model, &priors_(first_slot, 0), kFrames, posteriors_.data(),
                            weights_.data());
  for (int k = 0; k < classes_; ++k) {
    LaneArray mass = LaneArray::Zero();
    for (int t = 0, i = k * products.columns; t < products.columns; ++t, ++i) {
      array_of(weights_[i]) *= lessons_(first_slot + t, k);
      mass += lessons_(first_slot + t, k) * array_of(posteriors_[i]);
    }
    array_of(masses_[k]) = mass;
  }
}

// Under the weights, and with the masses for their traces.
void Shapes::sum(Products products, Lanes* sums) {
  for (int k = 0; k < classes_; ++k, sums += entries_) {
    std::fill_n(sums, entries_, Lanes{});
    kernels_.add_weighted(products, &weights_[k * products.columns], sums);
    const LaneArray scale = array_of(masses_[k]) / (trace_of(sums, channels_) + 1e-11f);
    for (int i = 0; i < entries_; ++i) array_of(sums[i]) *= scale;
  }
}

// Makes a model of the sums that stand in its shapes, and of those that were kept.
void Shapes::settle(int band, MixtureModel model) {
  kernels_.add_lanes(kept_[band], classes_ * entries_, model.shapes);
  for (int k = 0; k < classes_; ++k) {
    Lanes* shape = model.shapes + k * entries_;
    if (k < outputs_) kernels_.add_lanes(usual_.data(), entries_, shape);
    add_to_diagonal(kLeastMass / channels_, channels_, shape);
  }
  kernels_.settle_shapes(channels_, model);
}

// A shape from few frames is too sharp, and would lose its talker at a turn of the head.
void Shapes::find_usual_shape(int band) {
  std::fill(usual_.begin(), usual_.end(), Lanes{});
  for (int k = 0; k < outputs_; ++k) {
    if (ready_[k]) add_shape(band, k, kUsualShare / ready_.sum(), usual_.data());
  }
}

// A stranger starts from a blend of everything else, which is broader than any one talker.
void Shapes::expect_anybody(int band) {
  Lanes* blend = kept_[band] + stranger_ * entries_;
  const float weight = kStrangerMass / channels_;
  for (int k = 0; k < classes_; ++k) {
    if (k == outputs_ || ready_[k]) add_shape(band, k, weight / (ready_.sum() + 1), blend);
  }
  add_to_diagonal(kStrangerLoading * weight, channels_, blend);
}

void Shapes::add_shape(int band, int k, float weight, Lanes* sum) const {
  for (int i = 0; i < entries_; ++i)
    array_of(sum[i]) += weight * array_of(shapes_[band][k * entries_ + i]);
}

// From the frames that are surely a class's.
void Shapes::start_band(int band) {
  for (int k = 0; k < classes_; ++k) {
    // Sums from another place, or of somebody else, would mislead.
    for (int i = 0; k < outputs_ && fresh_[k] > 0 && i < entries_; ++i)
      array_of(kept_[band][k * entries_ + i]) *= 1 - fresh_[k];
    for (int t = 0; t < kFrames; ++t)
      array_of(weights_[k * kFrames + t]).setConstant(sure_(t, k) * lessons_(t, k));
    array_of(masses_[k]).setConstant((sure_.col(k) * lessons_.col(k)).sum());
  }
  if (stranger_ != kNobody) expect_anybody(band);
  sum({products_.data(), kFrames, channels_}, sums_.data());
  settle(band, {classes_, sums_.data(), drafts_[band]});
}

// One round of expectation-maximisation.
void Shapes::improve_band(int band, bool first, bool last) {
  kernels_.outer_products(samples_[band], kFrames, channels_, products_.data());
  find_usual_shape(band);
  if (first) start_band(band);
  const Products products{products_.data(), kFrames, channels_};
  const MixtureModel draft{classes_, sums_.data(), drafts_[band]},
      next = last ? MixtureModel{classes_, shapes_[band], scaled_[band]} : draft;
  classify(products, 0, draft);
  if (!last && band < speech_bands_)
    kernels_.add_lanes(posteriors_.data(), classes_ * kFrames, posterior_sums_.data());
  sum(products, next.shapes);
  settle(band, next);
  if (!last) return;
  keep_oldest(band, draft);
  for (int k = 0; k < classes_; ++k)
    add_to_diagonal(kLeastSpread, channels_, next.shapes + k * entries_);
}

void Shapes::keep_oldest(int band, MixtureModel model) {
  const int first_slot = (newest_block_ + 1) % kBlocks * kNewFrames;
  const Products oldest = some_of({products_.data(), kFrames, channels_}, first_slot, kNewFrames);
  classify(oldest, first_slot, model);
  sum(oldest, sums_.data());
  for (int k = 0; k < classes_; ++k) {
    const LaneArray share = kKeptFrames / (kKeptFrames + trace_of(&sums_[k * entries_], channels_));
    // The offset keeps a dead microphone's entries from fading into slow, subnormal numbers.
    for (int i = k * entries_; i < (k + 1) * entries_; ++i)
      array_of(kept_[band][i]) = share * (array_of(kept_[band][i]) + array_of(sums_[i])) + 1e-12f;
  }
}

}  // namespace mbica::detail
