// The steps of `mbica.separate` that lie between Python's transforms.
#include "bindings.hpp"
#include "estimate.hpp"
#include "plan.hpp"
#include "results.hpp"
#include "wiener.hpp"

namespace mbica::bindings {
namespace {

using namespace detail;

struct Job {
  template <class Sample>
  Job(AudioView<const Sample> mixture, int sample_rate, const Options& options)
      : workers(options, mixture.samples() * mixture.channels()),
        recording(mixture, workers),
        plan(make_plan(recording, sample_rate, options, workers)) {}

  Workers workers;
  Recording recording;
  Plan plan;
  Recipe recipe;
};

template <class Sample>
std::unique_ptr<Job> make_job(const Strided<Sample>& array, int sample_rate,
                              const Options& options) {
  const auto mixture = as_input(array);
  check_request(mixture.samples(), mixture.channels(), sample_rate, options);
  return without_gil([&] { return std::make_unique<Job>(mixture, sample_rate, options); });
}

Dense<std::int64_t> as_array(const Starts& starts) {
  return Dense<std::int64_t>(starts.size(), starts.data());
}

// Frame `t` of (signals, frames, bins).
Wiener::Frame frame_of(Dense<Complex>& spectra, py::ssize_t t) {
  return {spectra.mutable_data() + t * spectra.shape(2), spectra.shape(1) * spectra.shape(2)};
}

void bind_settings(py::module_& module) {
  py::enum_<Method>(module, "Method")
      .value("auto", Method::kAuto)
      .value("fdica", Method::kFdica)
      .value("mbica", Method::kMbica)
      .value("submbica", Method::kSubmbica);

  py::class_<Options>(module, "Options")
      .def(
          py::init([](Method method, std::optional<int> n_sources, std::optional<int> window_length,
                      std::optional<int> hop_length, std::optional<int> lateral_bins,
                      std::optional<int> subsample, bool linear, std::optional<int> threads) {
            return Options{method,     n_sources,    window_length,
                           hop_length, lateral_bins, subsample,
                           linear,     threads,      interruptible(threads).cancelled};
          }),
          "method"_a, "n_sources"_a, "window_length"_a, "hop_length"_a, "lateral_bins"_a,
          "subsample"_a, "linear"_a, "threads"_a)
      .def("check", [](const Options& options) { check_options(options); })
      .def("check_format", [](const Options& options, int channels, int sample_rate) {
        check_format(channels, sample_rate, options);
      });

  py::class_<Settings>(module, "Settings")
      .def_readonly("method", &Settings::method)
      .def_readonly("sample_rate", &Settings::sample_rate)
      .def_readonly("n_sources", &Settings::n_sources)
      .def_readonly("window", &Settings::window)
      .def_readonly("window_length", &Settings::window_length)
      .def_readonly("hop_length", &Settings::hop_length)
      .def_readonly("lateral_bins", &Settings::lateral_bins)
      .def_readonly("subsample", &Settings::subsample)
      .def_readonly("wiener_length", &Settings::wiener_length)
      .def_readonly("channels", &Settings::channels);
}

void bind_job(py::module_& module) {
  py::class_<Recipe>(module, "Recipe")
      .def_readwrite("refinement_rounds", &Recipe::refinement_rounds)
      .def_readwrite("realign", &Recipe::realign)
      .def_readwrite("merge_bands", &Recipe::merge_bands)
      .def_readwrite("exchange_rounds", &Recipe::exchange_rounds)
      .def_readwrite("signature_length", &Recipe::signature_length)
      .def_readwrite("octave_weight", &Recipe::octave_weight);

  py::class_<Job>(module, "Job")
      .def(py::init(&make_job<float>))
      .def(py::init(&make_job<double>))
      .def_readonly("recipe", &Job::recipe)
      .def_property_readonly("settings", [](const Job& job) { return job.plan.settings; })
      .def("for_each",
           [](Job& job, const py::function& call, const std::vector<py::ssize_t>& items) {
             const ReleasedGil released;
             job.workers.run({static_cast<int>(items.size()), [&](int i, int) {
                                call_python([&] {
                                  PyObject* result =
                                      PyObject_CallFunction(call.ptr(), "n", items[i]);
                                  Py_XDECREF(result);
                                  return result != nullptr;
                                });
                              }});
           })
      .def_property_readonly("faults", [](const Job& job) { return job.recording.choice().faults; })
      .def_property_readonly("filter_hop", [](const Job& job) { return job.plan.filter_hop; })
      .def_property_readonly("linear_outputs",
                             [](const Job& job) { return job.plan.linear_outputs; })
      .def_property_readonly("estimation_frames",
                             [](const Job& job) { return as_array(job.plan.estimation_frames); })
      .def_property_readonly("wiener_frames",
                             [](const Job& job) { return as_array(job.plan.wiener_frames); })
      .def_property_readonly("normalised",
                             [](const py::object& self) {
                               const Recording& recording = self.cast<const Job&>().recording;
                               return Dense<float>({py::ssize_t{recording.channels()},
                                                    py::ssize_t{recording.samples()}},
                                                   recording.row(0), self);
                             })
      .def("estimate",
           [](Job& job, const Strided<Complex>& array, const SelectionTable& table) {
             const Spectra spectra = as_spectra(array);
             return without_gil([&] {
               return estimate(spectra, job.plan.settings, as_selection(table), job.workers,
                               job.recipe);
             });
           })
      .def("finish", [](Job& job, const Dense<float>& estimates, const Matrices& matrices) {
        const py::ssize_t sources = matrices.sources, channels = job.recording.channels();
        const auto given = static_cast<int>(estimates.shape(0) / matrices.channels);
        Dense<float> images({sources, py::ssize_t{job.recording.samples()}, channels});
        Dense<Complex> demixing({py::ssize_t{matrices.bins}, sources, channels});
        without_gil([&] {
          const Order order = write_images(job.recording, estimates.data(), given, matrices.sources,
                                           images.mutable_data(), job.workers);
          write_demixing(job.recording, matrices, order, demixing.mutable_data());
        });
        return std::pair(images, demixing);
      });
}

void bind_wiener(py::module_& module) {
  py::class_<Wiener>(module, "Wiener")
      .def(py::init<int, int, int, int, int>(), "bins"_a, "parts"_a, "sources"_a, "channels"_a,
           "memory"_a)
      .def("remember",
           [](Wiener& wiener, Dense<Complex>& parts, int first_slot) {
             const ReleasedGil released;
             for (int t = 0; t < parts.shape(1); ++t)
               wiener.remember(frame_of(parts, t), first_slot + t);
           })
      .def("learn", &Wiener::learn, py::call_guard<ReleasedGil>())
      .def("filter", [](const Wiener& wiener, Dense<Complex>& parts) {
        const py::ssize_t rows = (wiener.sources() - 1) * wiener.channels();
        Dense<Complex> images({rows, parts.shape(1), parts.shape(2)});
        without_gil([&] {
          const Buffer<float> scratch = wiener.make_scratch();
          for (int t = 0; t < parts.shape(1); ++t)
            wiener.filter(frame_of(parts, t), frame_of(images, t), scratch);
        });
        return images;
      });
}

}  // namespace

void bind_separation(py::module_& module) {
  bind_settings(module);
  bind_job(module);
  bind_wiener(module);
}

}  // namespace mbica::bindings
