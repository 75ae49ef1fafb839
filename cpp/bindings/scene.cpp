// The scene model's cues, for the script that fits its networks to them.
#include <pybind11/eigen.h>

#include "bindings.hpp"
#include "methods/third_talker.hpp"
#include "scene/listening.hpp"
#include "scene/sightings.hpp"

namespace mbica::bindings {

void bind_scene(py::module_& module) {
  using namespace detail;
  module.def("describe_onsets", [](const Dense<float>& pair, int sample_rate) {
    Workers workers({}, 0);
    Onsets found =
        describe_onsets({pair.data(0), pair.data(1)}, pair.shape(1), sample_rate, workers);
    return std::pair(std::move(found.cues), std::move(found.frames));
  });
  py::class_<Heard>(module, "Heard")
      .def(py::init([](const Dense<float>& rows, int sample_rate) {
        Signals signals;
        for (py::ssize_t m = 0; m < rows.shape(0); ++m) signals.push_back(rows.data(m));
        check_range("the number of channels", static_cast<int>(rows.shape(0)), 2,
                    kMostSpatialChannels);
        Workers workers({}, 0);
        return listen(signals, Eigen::ArrayXf::Ones(rows.shape(0)), rows.shape(1), sample_rate,
                      workers);
      }))
      .def_readonly("voicing_cues", &Heard::voicing_cues);
  py::class_<Sightings>(module, "Sightings")
      .def(py::init([](const Heard& heard, int channels) {
        Sightings sightings(channels);
        for (const Sighting& moment : heard.moments) sightings.add(moment);
        sightings.flush();
        return sightings;
      }))
      .def("join", &Sightings::join)
      .def("cues",
           [](const Sightings& self) {
             CueSheet cues = self.cues();
             std::vector<Eigen::ArrayXf> own;
             std::vector<Eigen::ArrayXXf> mutual;
             for (int k = 0; k < kOwnCues; ++k) own.push_back(cues.own(k));
             for (int k = 0; k < kMutualCues; ++k) mutual.push_back(cues.mutual(k));
             return std::pair(own, mutual);
           })
      .def("by_moment", [](const Sightings& self) {
        std::vector<int> sightings;
        for (std::int64_t t = 0; t < self.moments(); ++t) sightings.push_back(self.sighting_at(t));
        return sightings;
      });
}

}  // namespace mbica::bindings
