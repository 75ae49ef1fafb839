#pragma once

#include "input/images.hpp"
#include "input/recording.hpp"
#include "offline/plan.hpp"

namespace mbica::detail {

// One conditioned stretch of a recording, which `prepare` analyses and plans. A driver
// then takes it through each pass with an STFT of its own:
//
//   begin(pass); observe inputs() at pass.observed; fit; filter inputs() into outputs(); end(pass).
class Separation {
 public:
  // Until it is prepared, it has no passes, and so no sources.
  Separation(Recording recording, Workers& workers);
  void prepare(int sample_rate, const Options& options, Guide guide, bool guide_binds);

  const Recording& recording() const { return recording_; }
  const Plan& plan() const { return plan_; }
  const Guide& guide() const { return analysis_.guide; }
  IcaTuning tuning;

  Stage& begin(const Pass& pass);
  Signals inputs() const;
  // Room for what the fitted stage makes: [source][channel].
  Rows<float>& outputs(StageOutputs made);
  void end(const Pass& pass);
  // For a driver that finds them with a stage of its own.
  void set_matrices(Matrices matrices) {
    filters_ = as_filters(std::make_shared<SharedOutputs>(one_each(std::move(matrices))));
  }

  // After the last pass.
  const Images& images() const { return images_; }
  const LinearFilters& filters() const { return filters_; }

 private:
  Workers& workers_;
  Recording recording_;
  Analysis analysis_;
  Plan plan_{};
  Signals mixture_;  // the recording's usable rows, or the dry ones
  Rows<float> dry_;
  std::unique_ptr<Stage> stage_;
  Images images_, next_images_;
  LinearFilters filters_;
};

}  // namespace mbica::detail
