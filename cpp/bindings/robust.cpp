#include <set>

#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

struct RobustFields {
  template <class Model, class Visit>
  void operator()(Model& model, Visit visit) const {
    visit("responses", model.responses);
    visit("outlier_weight", model.outlier_weight);
    visit("coefficients", model.coefficients);
    visit("scales", model.scales);
    visit("observations", model.observations);
    visit("ranks", model.ranks);
    visit("iterations", model.iterations);
    visit("converged", model.converged);
    visit("part_of", model.part_of);
    visit("roots", model.roots);
  }
};

py::dict get_state(const RobustModel& model) {
  py::dict state = save_fields(model, RobustFields());
  state["parts"] = model.parts;
  return state;
}

RobustModel set_state(const py::dict& state) {
  auto model = load_fields<RobustModel>(state, RobustFields());
  model.parts = state["parts"].cast<std::vector<LinearModel>>();
  require_valid(model);
  return model;
}

// (loss, is_mm, tuning, cutoff, max_iter, tol, seed, omit)
RobustOptions options_of(const py::tuple& values) {
  return {static_cast<Loss>(values[0].cast<int>()),
          values[1].cast<bool>() ? RobustMethod::kMm : RobustMethod::kM,
          values[2].cast<std::optional<double>>(),
          values[3].cast<std::optional<double>>(),
          values[4].cast<int>(),
          values[5].cast<double>(),
          values[6].cast<std::uint64_t>(),
          values[7].cast<bool>()};
}

// Returns (model, fitted, residuals, robust weights), the last three with the shape of y.
template <class Fit>
py::tuple run_fit(const py::tuple& x, const py::array& y, const py::handle& weights,
                  py::ssize_t axes, const py::tuple& values, int degree, Fit fit) {
  const Observations data = observations_of(x, y, weights, axes);
  const RobustOptions options = options_of(values);
  const auto cols = y.ndim() > axes ? std::optional(data.y.cols()) : std::nullopt;
  auto fitted = per_row_array(data.y, cols), residuals = per_row_array(data.y, cols),
       robust = per_row_array(data.y, cols);
  const RobustOutputs outputs{{fitted.mutable_data(), residuals.mutable_data()},
                              robust.mutable_data()};
  RobustModel model;
  const auto call = [&] { model = fit(data, options, outputs); };
  const double steps =
      options.method == RobustMethod::kMm || options.max_iterations > 500 ? 200 : 8;
  run_unlocked(
      steps * work_of(data.x, term_bound(data.x, degree), 1) * static_cast<double>(data.y.cols()),
      std::ref(call));
  return py::make_tuple(std::move(model), fitted, residuals, robust);
}

void bind_model(py::module_& module) {
  py::class_<RobustModel> model(module, "RobustModel");
  model.def(py::pickle(&get_state, &set_state));
  expose(model, "outlier_weight", &RobustModel::outlier_weight);
  expose(model, "scales", &RobustModel::scales);
  expose(model, "observations", &RobustModel::observations);
  expose(model, "ranks", &RobustModel::ranks);
  expose(model, "iterations", &RobustModel::iterations);
  expose(model, "converged", &RobustModel::converged);
  model.def_property_readonly("all_converged", [](const RobustModel& self) {
    for (Index j = 0; j < self.responses; ++j) {
      if (self.part_of[j] >= 0 && !self.converged[j]) return false;
    }
    return true;
  });
  model.def_property_readonly("any_exact", [](const RobustModel& self) {
    return std::find(self.scales.begin(), self.scales.end(), 0) != self.scales.end();
  });
  model.def_property_readonly("aliased", [](const RobustModel& self) {
    std::set<int> terms;
    for (const LinearModel& part : self.parts)
      terms.insert(part.aliased.begin(), part.aliased.end());
    return std::vector<int>(terms.begin(), terms.end());
  });
  model.def("aliased_in", [](const RobustModel& self, std::size_t response) {
    return self.parts[std::max(self.part_of.at(response), 0)].aliased;
  });
  bind_regression(model);
}

}  // namespace

void bind_robust(py::module_& module) {
  bind_model(module);
  module.def("robust_fit", [](const py::tuple& x, const py::array& y, const py::handle& weights,
                              py::ssize_t axes, const py::tuple& options, int intercept) {
    return run_fit(x, y, weights, axes, options, 1,
                   [&](const Observations& data, const auto&... rest) {
                     return robust_fit(data, intercept != 0, rest...);
                   });
  });
  module.def("robust_polyfit",
             [](const py::tuple& x, const py::array& y, const py::handle& weights, py::ssize_t axes,
                const py::tuple& options, int degree, std::vector<int> caps) {
               const Degrees degrees{degree, std::move(caps)};
               return run_fit(x, y, weights, axes, options, degree,
                              [&](const Observations& data, const auto&... rest) {
                                return robust_polyfit(data, degrees, rest...);
                              });
             });
  module.def("biweight", [](const py::array& residuals, double cutoff) {
    const MatrixView view = grid_view(residuals, 1).line;
    py::array_t<double> weights(view.rows);
    double* out = weights.mutable_data();
    run_unlocked(8 * static_cast<double>(view.rows), [&] { biweight(view, cutoff, out); });
    return weights;
  });
}

}  // namespace lsqcore::bindings
