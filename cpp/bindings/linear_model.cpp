#include <algorithm>
#include <cmath>

#include "bindings/bindings.h"

namespace lsqcore::bindings {
namespace {

constexpr int kPickleFormat = 1;

// The first `axes` axes number the rows. One more, if there is one, numbers the columns.
GridView grid_view(const py::handle& object, py::ssize_t axes) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected an array");
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (axes < 1 || array.ndim() < axes || array.ndim() > axes + 1)
    throw py::value_error("an array has the wrong number of axes");
  return {matrix_view(array, axes - 1),
          {array.shape(), array.shape() + axes - 1},
          {array.strides(), array.strides() + axes - 1}};
}

Points points_of(const py::tuple& arrays, py::ssize_t axes) {
  if (arrays.empty()) throw py::value_error("expected at least one array");
  Points points;
  points.reserve(arrays.size());
  for (const py::handle array : arrays) points.push_back(grid_view(array, axes));
  return points;
}

Observations observations_of(const py::tuple& x, const py::handle& y, const py::handle& weights,
                             py::ssize_t axes) {
  Observations data{points_of(x, axes), grid_view(y, axes), std::nullopt};
  if (!weights.is_none()) data.weights = grid_view(weights, 1).line;
  return data;
}

// One value for each row of `grid` and each of `cols` columns, column-major. Without `cols` there
// is no such axis.
py::array_t<double> per_row_array(const GridView& grid, std::optional<Index> cols) {
  std::vector<Index> shape = grid.shape;
  shape.push_back(grid.line.rows);
  if (!cols) return py::array_t<double>(std::move(shape));
  std::vector<Index> strides(shape.size() + 1, sizeof(double));
  for (std::size_t axis = shape.size() - 1; axis-- > 0;)
    strides[axis] = strides[axis + 1] * shape[axis + 1];
  strides.back() *= grid.rows();
  shape.push_back(*cols);
  return py::array_t<double>(std::move(shape), std::move(strides));
}

double work_of(const Points& x, double terms, Index responses) {
  return 4 * static_cast<double>(x.front().rows() + 16) * (terms + static_cast<double>(responses)) *
         (terms + 8);
}

// At least the number of terms.
double term_bound(const Points& x, int degree) {
  double variables = 0, terms = 1;
  for (const GridView& view : x) variables += static_cast<double>(view.cols());
  for (int k = 1; k <= degree && terms < kMaxTerms; ++k) terms *= (variables + k) / k;
  return terms;
}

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

template <class Evaluate>
py::array_t<double> at_points(const LinearModel& model, const py::tuple& x, py::ssize_t axes,
                              bool allow_nan, std::optional<Index> cols, Evaluate evaluate) {
  const Points points = points_of(x, axes);
  auto out = per_row_array(points.front(), cols);
  double* data = out.mutable_data();
  run_unlocked(work_of(points, static_cast<double>(model.basis.terms()), model.responses), [&] {
    evaluate(model, points, data, allow_nan ? Missing::kGiveNan : Missing::kThrow);
  });
  return out;
}

// A read-only copy.
template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  py::array_t<T> array(static_cast<py::ssize_t>(values.size()));
  std::copy(values.begin(), values.end(), array.mutable_data());
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

// Python sees a vector as a new flat array, and anything else as a number.
template <class T>
py::object to_python(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return py::cast(value);
  } else {
    return to_array(value);
  }
}

// Calls visit(name, field) on every field. The names are those in saved pickles.
template <class Model, class Visit>
void visit_fields(Model& model, Visit visit) {
  visit("variables", model.basis.variables);
  visit("has_constant", model.basis.has_constant);
  visit("shifts", model.basis.shifts);
  visit("powers", model.basis.powers);
  visit("degrees", model.basis.degrees);
  visit("centres", model.basis.centres);
  visit("scales", model.basis.scales);
  visit("carries", model.basis.carries);
  visit("responses", model.responses);
  visit("observations", model.observations);
  visit("rank", model.rank);
  visit("coefficients", model.coefficients);
  visit("aliased", model.aliased);
  visit("rss", model.rss);
  visit("residual_norms", model.residual_norms);
  visit("explained_norms", model.explained_norms);
  visit("response_shifts", model.response_shifts);
  visit("exponents", model.exponents);
  visit("high", model.high);
  visit("low", model.low);
  visit("cancels", model.cancels);
  visit("triangle", model.triangle);
  visit("triangle_terms", model.triangle_terms);
  visit("triangle_exponents", model.triangle_exponents);
  visit("dependency_order", model.dependency_order);
  visit("dependencies", model.dependencies);
}

py::dict get_state(const LinearModel& model) {
  py::dict state;
  state["format"] = kPickleFormat;
  visit_fields(model, [&](const char* name, const auto& field) { state[name] = to_python(field); });
  return state;
}

LinearModel set_state(const py::dict& state) {
  if (state["format"].cast<int>() != kPickleFormat)
    throw py::value_error("this fit was saved by a newer lsqcore; upgrade to load it");
  LinearModel model;
  visit_fields(model, [&](const char* name, auto& field) {
    field = state[name].cast<std::decay_t<decltype(field)>>();
  });
  return model;
}

void require_coefficients(const LinearModel& model) {
  for (const double coefficient : model.coefficients) {
    if (!std::isnan(coefficient)) continue;
    throw py::value_error(
        "the coefficients of the powers of x are beyond float64; centre and rescale x to get them. "
        "Predictions and fit statistics are unaffected");
  }
}

void bind_model(py::module_& module) {
  py::class_<LinearModel> model(module, "LinearModel");
  model.def(py::pickle(&get_state, &set_state));
  const auto expose = [&](const char* name, auto member) {
    model.def_property_readonly(
        name, [member](const LinearModel& self) { return to_python(self.*member); });
  };
  expose("observations", &LinearModel::observations);
  expose("responses", &LinearModel::responses);
  expose("rank", &LinearModel::rank);
  expose("rss", &LinearModel::rss);
  expose("residual_norms", &LinearModel::residual_norms);
  expose("explained_norms", &LinearModel::explained_norms);
  model.def_readonly("aliased", &LinearModel::aliased);
  model.def_property_readonly("terms", [](const LinearModel& self) { return self.basis.terms(); });
  model.def_property_readonly("powers",
                              [](const LinearModel& self) { return to_array(self.basis.powers); });
  model.def_property_readonly("variables",
                              [](const LinearModel& self) { return self.basis.variables; });
  model.def_property_readonly("has_constant",
                              [](const LinearModel& self) { return self.basis.has_constant; });
  model.def_property_readonly("variable_sizes", [](const LinearModel& self) {
    return to_array(variable_sizes(self.basis));
  });
  const auto expose_inverse = [&](const char* name,
                                  std::vector<double> (*compute)(const LinearModel&)) {
    model.def(name, [compute](const LinearModel& self) {
      require_coefficients(self);
      std::vector<double> values;
      const auto terms = static_cast<double>(self.basis.terms());
      run_unlocked(terms * terms * (terms + 200), [&] { values = compute(self); });
      return to_array(values);
    });
  };
  expose_inverse("covariance_root", covariance_root);
  expose_inverse("standard_errors", standard_errors);
  model.def("coefficients", [](const LinearModel& self) {
    require_coefficients(self);
    return to_array(self.coefficients);
  });
  model.def("predict",
            [](const LinearModel& self, const py::tuple& x, py::ssize_t axes, bool allow_nan) {
              return at_points(self, x, axes, allow_nan, self.responses, predict);
            });
  model.def("leverage",
            [](const LinearModel& self, const py::tuple& x, py::ssize_t axes, bool allow_nan) {
              return at_points(self, x, axes, allow_nan, std::nullopt, leverage);
            });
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
  module.def("f_tail", py::vectorize(f_tail));
  module.def("t_critical", py::vectorize(t_critical));
}

}  // namespace lsqcore::bindings
