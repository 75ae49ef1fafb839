#pragma once

#include "input/images.hpp"
#include "input/recording.hpp"
#include "methods/demixing.hpp"
#include "offline/plan.hpp"

namespace mbica::detail {

// One recording on its way: conditioned, analysed and planned on construction. A driver then takes
// it through each pass with an STFT of its own:
//
//   begin(pass); observe inputs() at pass.observed; fit; filter inputs() into outputs(); end().
class Separation {
 public:
  template <class Sample>
  Separation(AudioView<const Sample> mixture, int sample_rate, const Options& options,
             Workers& workers);

  const Recording& recording() const { return recording_; }
  const Plan& plan() const { return plan_; }
  IcaTuning tuning;

  Stage& begin(const Pass& pass);
  Signals inputs() const;
  // Room for what the fitted stage makes: [source][channel].
  Rows<float>& outputs(StageOutputs made);
  void end();
  // For a driver that finds them with a stage of its own.
  void set_matrices(Matrices matrices) { matrices_ = std::move(matrices); }

  // After the last pass. images: [source][sample][channel]. demixing: [bin][source][channel].
  int sources() const { return images_.sources; }
  void write(float* images, std::complex<float>* demixing);

 private:
  Workers& workers_;
  Recording recording_;
  Plan plan_;
  std::unique_ptr<Stage> stage_;
  Images images_, next_images_;
  Matrices matrices_{0, 0, 0};
};

}  // namespace mbica::detail
