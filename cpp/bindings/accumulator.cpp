// Python's accumulators are values: each call returns a new one.
#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

struct AccumulatorFields {
  template <class Model, class Visit>
  void operator()(Model& accumulator, Visit visit) const {
    visit("variables", accumulator.variables);
    visit("responses", accumulator.responses);
    visit("samples", accumulator.samples);
    visit("shifts", accumulator.shifts);
    visit("rows", accumulator.rows);
    visit("lightest", accumulator.lightest);
    visit("heaviest", accumulator.heaviest);
  }
};

template <class Call>
auto on_factor(const Accumulator& self, Call call) {
  decltype(call()) result;
  run_unlocked(20 * std::pow(static_cast<double>(self.width()), 3), [&] { result = call(); });
  return result;
}

}  // namespace

void bind_accumulator(py::module_& module) {
  py::class_<Accumulator> accumulator(module, "Accumulator");
  make_picklable(accumulator, AccumulatorFields());
  expose(accumulator, "variables", &Accumulator::variables);
  expose(accumulator, "responses", &Accumulator::responses);
  expose(accumulator, "samples", &Accumulator::samples);
  accumulator.def(py::init<>())
      .def_static("of",
                  [](const py::tuple& x, const py::array& y, const py::handle& weights) {
                    const Observations data = observations_of(x, y, weights, 1);
                    Accumulator made;
                    run_unlocked(work_of(data.x, term_bound(data.x, 1), data.y.cols()),
                                 [&] { update(made, data); });
                    return made;
                  })
      .def("merged",
           [](const Accumulator& self, const Accumulator& other) {
             return on_factor(self, [&] {
               Accumulator both = self;
               return merge(both, other), both;
             });
           })
      .def("with_response",
           [](const Accumulator& self, std::optional<Index> response) {
             return on_factor(self, [&] { return with_response(self, response); });
           })
      .def("ols",
           [](const Accumulator& self, int intercept) {
             return on_factor(self, [&] { return ols(self, intercept != 0); });
           })
      .def("pca",
           [](const Accumulator& self, std::optional<Index> axes, bool standardise) {
             return on_factor(self, [&] { return pca(self, axes, standardise); });
           })
      .def("latent_fit", [](const Accumulator& self, const LatentSettings& settings) {
        return on_factor(self, [&] { return latent_fit(self, latent_options(settings)); });
      });
}

}  // namespace lsqcore::bindings
