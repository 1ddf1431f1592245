#include "bindings/regression.h"

namespace lsqcore::bindings {
namespace {

// The caller's array, if it is laid out as per_row_array would be.
py::array_t<double> given_array(const py::handle& object, const GridView& y) {
  const bool fits = py::array_t<double, py::array::c_style>::check_(object);
  auto array = py::reinterpret_borrow<py::array_t<double>>(object);
  if (!fits || array.size() != y.rows() * y.cols())
    throw py::value_error("an output has the wrong layout");
  return array;
}

// Returns (model, fitted, residuals), the last two with the shape of y. `out` is None, or a pair of
// contiguous arrays to use for them, with the responses on the first axis.
template <class Fit>
py::tuple run_fit(const py::tuple& x, const py::array& y, const py::handle& weights,
                  py::ssize_t axes, const py::handle& out, int degree, Fit fit) {
  const Observations data = observations_of(x, y, weights, axes);
  const auto cols = y.ndim() > axes ? std::optional(data.y.cols()) : std::nullopt;
  const auto output = [&](int k) {
    return out.is_none() ? per_row_array(data.y, cols)
                         : given_array(out[py::int_(k)].cast<py::object>(), data.y);
  };
  auto fitted = output(0), residuals = output(1);
  const RowOutputs outputs{fitted.mutable_data(), residuals.mutable_data()};
  LinearModel model;
  const auto call = [&] { model = fit(data, outputs); };
  run_unlocked(work_of(data.x, term_bound(data.x, degree), data.y.cols()), std::ref(call));
  return py::make_tuple(std::move(model), fitted, residuals);
}

void bind_model(py::module_& module) {
  py::class_<LinearModel> model(module, "LinearModel");
  make_picklable(model, LinearFields());
  expose(model, "observations", &LinearModel::observations);
  expose(model, "rank", &LinearModel::rank);
  expose(model, "rss", &LinearModel::rss);
  expose(model, "residual_norms", &LinearModel::residual_norms);
  expose(model, "explained_norms", &LinearModel::explained_norms);
  model.def("singular_values",
            [](const LinearModel& self) { return to_array(singular_values(self)); });
  model.def("conditioning", [](const LinearModel& self) {
    const Conditioning found = conditioning(self);
    return std::pair(found.scaled, found.norm_ratio);
  });
  model.def_readonly("aliased", &LinearModel::aliased);
  bind_regression(model);
}

}  // namespace

void bind_linear_model(py::module_& module) {
  py::register_local_exception<TooFewPoints>(module, "TooFewPoints", PyExc_ValueError);
  module.attr("MAX_DEGREE") = kMaxDegree;
  bind_model(module);
  module.def("ols", [](const py::tuple& x, const py::array& y, const py::handle& weights,
                       py::ssize_t axes, const py::handle& out, int intercept) {
    return run_fit(x, y, weights, axes, out, 1,
                   [&](const Observations& data, const RowOutputs& outputs) {
                     return ols(data, intercept != 0, outputs);
                   });
  });
  module.def("polyfit",
             [](const py::tuple& x, const py::array& y, const py::handle& weights, py::ssize_t axes,
                const py::handle& out, int degree, std::vector<int> caps) {
               const Degrees degrees{degree, std::move(caps)};
               return run_fit(x, y, weights, axes, out, degree,
                              [&](const Observations& data, const RowOutputs& outputs) {
                                return polyfit(data, degrees, outputs);
                              });
             });
  module.def("degree_table", [](const py::tuple& x, const py::array& y, const py::handle& weights,
                                py::ssize_t axes, int degree, std::vector<int> caps) {
    const Observations data = observations_of(x, y, weights, axes);
    DegreeTable table;
    run_unlocked(work_of(data.x, term_bound(data.x, degree), 1),
                 [&] { table = degree_table(data, {degree, caps}); });
    return py::make_tuple(table.observations, to_array(table.terms), to_array(table.residual_norms),
                          to_array(table.loo_errors));
  });
  module.def("polynomial_powers", [](Index variables, int degree, std::vector<int> caps) {
    return to_array(polynomial_powers(variables, {degree, std::move(caps)}));
  });
  module.def("classify_rows", [](const py::array& values, py::ssize_t axes) {
    const GridView view = grid_view(values, axes);
    py::array_t<std::uint8_t> kinds(view.rows());
    std::uint8_t* out = kinds.mutable_data();
    run_unlocked(4 * static_cast<double>(values.size()), [&] { classify_rows(view, out); });
    return kinds;
  });
  module.def("f_tail", py::vectorize(f_tail));
  module.def("t_critical", py::vectorize(t_critical));
}

}  // namespace lsqcore::bindings
