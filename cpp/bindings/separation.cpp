// What Python's driver needs of a separation. No stage is bound on its own.
#include "offline/separation.hpp"

#include "bindings.hpp"

namespace mbica::bindings {
namespace {

using namespace detail;

// Frame `t` of (signals, frames, bins).
template <class Value>
FrameOf<Value> frame_of(const Dense<Complex>& spectra, Value* data, py::ssize_t t) {
  return {data + t * spectra.shape(2), spectra.shape(1) * spectra.shape(2)};
}

void bind_workers(py::module_& module) {
  py::class_<Workers>(module, "Workers")
      .def(py::init<const Options&, std::size_t>())
      .def("for_each",
           [](Workers& workers, const py::function& call, const std::vector<py::ssize_t>& items) {
             const ReleasedGil released;
             workers.run({static_cast<int>(items.size()), [&](int i, int worker) {
                            call_python([&] {
                              PyObject* result =
                                  PyObject_CallFunction(call.ptr(), "ni", items[i], worker);
                              Py_XDECREF(result);
                              return result != nullptr;
                            });
                          }});
           });
}

void bind_stage(py::module_& module) {
  py::class_<StageOutputs>(module, "StageOutputs").def_readonly("written", &StageOutputs::written);
  module.def("linear_outputs", &linear_outputs);
  py::class_<Stage>(module, "Stage")
      .def("observe",
           [](Stage& stage, const Dense<Complex>& spectra, int first_slot, int worker) {
             const ReleasedGil released;
             for (int t = 0; t < spectra.shape(1); ++t) {
               stage.observe(first_slot + t, frame_of(spectra, spectra.data(), t), worker);
             }
           })
      .def("fit", &Stage::fit, py::call_guard<ReleasedGil>())
      .def("outputs", &Stage::outputs)
      .def("apply", [](Stage& stage, const Dense<Complex>& spectra, Dense<Complex>& images,
                       int first, int worker) {
        const ReleasedGil released;
        for (int t = 0; t < spectra.shape(1); ++t) {
          stage.apply(first + t, frame_of(spectra, spectra.data(), t),
                      frame_of(images, images.mutable_data(), t), worker);
        }
      });

  py::class_<Pass>(module, "Pass")
      .def_property_readonly(
          "is_the_papers", [](const Pass& pass) { return pass.stage == StageKind::kPaperDemixing; })
      .def_readonly("window", &Pass::window)
      .def_readonly("length", &Pass::length)
      .def_readonly("hop", &Pass::hop)
      .def_readonly("wanted_from", &Pass::wanted_from)
      .def_property_readonly("observed", [](const Pass& pass) {
        return Dense<std::int64_t>(pass.observed.size(), pass.observed.data());
      });
}

void bind_tuning(py::module_& module) {
  py::class_<AlignmentCues>(module, "AlignmentCues")
      .def_readwrite("merge_bands", &AlignmentCues::merge_bands)
      .def_readwrite("exchange_rounds", &AlignmentCues::exchange_rounds)
      .def_readwrite("signature_length", &AlignmentCues::signature_length)
      .def_readwrite("octave_weight", &AlignmentCues::octave_weight);
  py::class_<IcaTuning>(module, "IcaTuning")
      .def_readwrite("refinement_rounds", &IcaTuning::refinement_rounds)
      .def_readwrite("refine_again", &IcaTuning::refine_again)
      .def_readwrite("share_outputs", &IcaTuning::share_outputs)
      .def_readwrite("reclaim", &IcaTuning::reclaim)
      .def_readwrite("realign", &IcaTuning::realign)
      .def_readonly("cues", &IcaTuning::cues);
}

}  // namespace

void bind_separation(py::module_& module) {
  bind_workers(module);
  bind_stage(module);
  bind_tuning(module);
  py::class_<Separation>(module, "Separation")
      .def_readonly("tuning", &Separation::tuning)
      .def_property_readonly("settings",
                             [](const Separation& self) { return self.plan().settings; })
      .def("next_pass", &Separation::next_pass)
      .def("begin", &Separation::begin, py::return_value_policy::reference_internal)
      .def("inputs",
           [](const py::object& owner) {
             const auto& self = owner.cast<const Separation&>();
             std::vector<Dense<float>> rows;
             for (const float* row : self.inputs()) {
               rows.emplace_back(std::vector<py::ssize_t>{1, self.recording().samples()}, row,
                                 owner);
             }
             return rows;
           })
      .def("outputs",
           [](const py::object& owner, StageOutputs made) {
             auto& self = owner.cast<Separation&>();
             const py::ssize_t rows = made.written * self.recording().usable().size();
             return Dense<float>({rows, py::ssize_t{self.recording().samples()}},
                                 self.outputs(made)[0], owner);
           })
      .def("end", &Separation::end, py::call_guard<ReleasedGil>())
      .def("set_matrices", &Separation::set_matrices);
}

}  // namespace mbica::bindings
