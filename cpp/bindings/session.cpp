#include "offline/session.hpp"

#include "bindings.hpp"

namespace mbica::bindings {
namespace {

using namespace detail;

template <class Sample>
void bind_reading(py::class_<Session>& session) {
  session
      .def("survey",
           [](Session& self, const Strided<Sample>& piece, bool last) {
             const ReleasedGil released;
             self.survey(as_input(piece), last);
           })
      .def("feed", [](Session& self, const Strided<Sample>& piece) {
        const ReleasedGil released;
        self.feed(as_input(piece));
      });
}

void bind_summary(py::module_& module) {
  py::class_<OrderedSummary>(module, "Summary")
      .def_readonly("settings", &OrderedSummary::settings)
      .def_readonly("microphones", &OrderedSummary::microphones)
      .def_readonly("notes", &OrderedSummary::notes)
      .def_readonly("talkers", &OrderedSummary::talkers)
      .def_readonly("order", &OrderedSummary::order)
      .def_property_readonly("demixing",
                             [](const py::object& owner) {
                               const auto& flat = owner.cast<const OrderedSummary&>().demixing;
                               return Dense<Complex>(flat.size(), flat.data(), owner);
                             })
      .def_property_readonly("turns", [](const OrderedSummary& summary) {
        std::vector<std::tuple<int, double, double>> turns;
        for (const Turn& turn : summary.turns)
          turns.emplace_back(turn.source, turn.start_s, turn.end_s);
        return turns;
      });
}

}  // namespace

void bind_session(py::module_& module) {
  bind_summary(module);
  py::class_<Session> session(module, "Session");
  bind_reading<float>(session);
  bind_reading<double>(session);
  session
      .def(py::init([](int channels, int sample_rate, const Options& options, Workers& workers,
                       bool in_memory, bool lossy, int first_microphone, bool tracks) {
             return std::make_unique<Session>(channels, sample_rate, options,
                                              Delivery{in_memory, lossy, first_microphone, tracks},
                                              workers);
           }),
           "channels"_a, "sample_rate"_a, "options"_a, "workers"_a, "in_memory"_a = false,
           "lossy"_a = false, "first_microphone"_a = 0, "tracks"_a = false, py::keep_alive<1, 5>())
      .def(
          "set_shadows",
          [](Session& self, const Strided<float>& shadows) {
            std::vector<Input> views;
            for (py::ssize_t i = 0; i < shadows.shape(0); ++i) {
              views.push_back(Input::strided(shadows.data() + i * stride(shadows, 0),
                                             shadows.shape(1), static_cast<int>(shadows.shape(2)),
                                             stride(shadows, 1), stride(shadows, 2)));
            }
            self.set_shadows(views);
          },
          py::keep_alive<1, 2>())
      .def_property_readonly("shadows", &Session::shadows)
      .def_property_readonly("samples", &Session::samples)
      .def_property_readonly("first_channel", &Session::first_channel)
      .def_property_readonly("misplaced_energy", &Session::misplaced_energy)
      .def_property_readonly("is_finished", &Session::is_finished)
      .def("next", &Session::next, py::return_value_policy::reference_internal,
           py::call_guard<ReleasedGil>())
      .def("settle",
           [](Session& self) {
             const auto [sources, samples] = without_gil([&] { return self.settle(); });
             return std::pair(sources, samples);
           })
      .def("write",
           [](Session& self, std::optional<Dense<float>> images, Dense<float>& residual,
              Dense<float>& sources, Dense<float>& shadows) {
             const Destination destination{
                 residual.shape(0), images ? images->mutable_data() : nullptr,
                 residual.mutable_data(), sources.mutable_data(), shadows.mutable_data()};
             const ReleasedGil released;
             self.write(destination);
           })
      .def("summarise", &Session::summarise, py::call_guard<ReleasedGil>());
}

}  // namespace mbica::bindings
