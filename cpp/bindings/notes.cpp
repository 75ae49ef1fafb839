#include "bindings.hpp"

namespace mbica::bindings {

void bind_notes(py::module_& module) {
  py::enum_<Note::Kind>(module, "NoteKind")
      .value("dead_channel", Note::Kind::kDeadChannel)
      .value("duplicate_channel", Note::Kind::kDuplicateChannel)
      .value("noise_channel", Note::Kind::kNoiseChannel)
      .value("isolated_channel", Note::Kind::kIsolatedChannel)
      .value("nearly_mono", Note::Kind::kNearlyMono)
      .value("outage", Note::Kind::kOutage)
      .value("unseparated", Note::Kind::kUnseparated)
      .value("talker_limit", Note::Kind::kTalkerLimit)
      .value("left_out", Note::Kind::kLeftOut)
      .value("mix_channel", Note::Kind::kMixChannel)
      .value("untouched", Note::Kind::kUntouched);
  py::class_<Note>(module, "Note")
      .def_readonly("kind", &Note::kind)
      .def_readonly("channel", &Note::channel)
      .def_readonly("time_s", &Note::time_s)
      .def_readonly("message", &Note::message);

  py::enum_<Refusal::Kind>(module, "Cause")
      .value("option", Refusal::Kind::kOption)
      .value("format", Refusal::Kind::kFormat)
      .value("not_finite", Refusal::Kind::kNotFinite)
      .value("silent", Refusal::Kind::kSilent)
      .value("too_short", Refusal::Kind::kTooShort)
      .value("too_few_channels", Refusal::Kind::kTooFewChannels);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Refusal& refusal) {
      const py::object type = py::module_::import("mbica._arrays.notes").attr("Refusal");
      py::set_error(type, type(py::cast(refusal.kind()).attr("name"), refusal.marked_message()));
    }
  });
}

}  // namespace mbica::bindings
