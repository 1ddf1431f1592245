// What the bindings of least-squares and robust models share.
#pragma once
#include <cmath>

#include "bindings/fields.h"

namespace lsqcore::bindings {

// The first `axes` axes number the rows. One more, if there is one, numbers the columns.
inline GridView grid_view(const py::handle& object, py::ssize_t axes) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("expected an array");
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (axes < 1 || array.ndim() < axes || array.ndim() > axes + 1)
    throw py::value_error("an array has the wrong number of axes");
  return {matrix_view(array, axes - 1),
          {array.shape(), array.shape() + axes - 1},
          {array.strides(), array.strides() + axes - 1}};
}

inline Points points_of(const py::tuple& arrays, py::ssize_t axes) {
  if (arrays.empty()) throw py::value_error("expected at least one array");
  Points points;
  points.reserve(arrays.size());
  for (const py::handle array : arrays) points.push_back(grid_view(array, axes));
  return points;
}

inline Observations observations_of(const py::tuple& x, const py::handle& y,
                                    const py::handle& weights, py::ssize_t axes) {
  Observations data{points_of(x, axes), grid_view(y, axes), std::nullopt};
  if (!weights.is_none()) data.weights = grid_view(weights, 1).line;
  return data;
}

// One value for each row of `grid` and each of `cols` columns, column-major. Without `cols` there
// is no such axis.
inline py::array_t<double> per_row_array(const GridView& grid, std::optional<Index> cols) {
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

inline double work_of(const Points& x, double terms, Index responses) {
  return 4 * static_cast<double>(x.front().rows() + 16) * (terms + static_cast<double>(responses)) *
         (terms + 8);
}

using LatentSettings = std::tuple<int, Index, double, bool, bool>;

inline LatentOptions latent_options(const LatentSettings& settings) {
  const auto [method, components, share, scale_x, scale_y] = settings;
  return {static_cast<LatentMethod>(method), components, share, scale_x, scale_y};
}

// At least the number of terms.
inline double term_bound(const Points& x, int degree) {
  double variables = 0, terms = 1;
  for (const GridView& view : x) variables += static_cast<double>(view.cols());
  for (int k = 1; k <= degree && terms < kMaxTerms; ++k) terms *= (variables + k) / k;
  return terms;
}

inline const Basis& basis_of(const LinearModel& model) { return model.basis; }
inline const Basis& basis_of(const RobustModel& model) { return model.basis(); }

// NaN marks a coefficient that is out of range, unless its response was not fitted at all.
template <class Model>
void require_coefficients(const Model& model) {
  const Index terms = basis_of(model).terms();
  if (model.coefficients.empty() && terms * model.responses > 0)
    throw py::value_error("this is only a part of a model");
  for (Index e = 0; e < terms * model.responses; ++e) {
    if (std::isfinite(model.coefficients[e])) continue;
    if constexpr (std::is_same_v<Model, RobustModel>) {
      if (model.part_of[e / terms] < 0) continue;
    }
    throw py::value_error(
        "the coefficients of the powers of x are beyond float64; centre and rescale x to get them. "
        "Predictions and fit statistics are unaffected");
  }
}

template <class Model>
void bind_regression(py::class_<Model>& model) {
  expose(model, "responses", &Model::responses);
  const auto of_basis = [&](const char* name, auto get) {
    model.def_property_readonly(
        name, [get](const Model& self) { return to_python(get(basis_of(self))); });
  };
  of_basis("terms", [](const Basis& basis) { return basis.terms(); });
  of_basis("powers", [](const Basis& basis) { return basis.powers; });
  of_basis("variables", [](const Basis& basis) { return basis.variables; });
  of_basis("has_constant", [](const Basis& basis) { return basis.has_constant; });
  of_basis("variable_sizes", [](const Basis& basis) { return variable_sizes(basis); });

  model.def("coefficients", [](const Model& self) {
    require_coefficients(self);
    return to_array(self.coefficients);
  });
  const auto of_inverse = [&](const char* name, std::vector<double> (*compute)(const Model&)) {
    model.def(name, [compute](const Model& self) {
      require_coefficients(self);
      std::vector<double> values;
      const auto terms = static_cast<double>(basis_of(self).terms());
      run_unlocked(terms * terms * (terms + 200) * static_cast<double>(self.responses),
                   [&] { values = compute(self); });
      return to_array(values);
    });
  };
  of_inverse("covariance_root", covariance_root);
  of_inverse("standard_errors", standard_errors);

  const auto at_points = [&](const char* name, bool by_response,
                             void (*evaluate)(const Model&, const Points&, double*, Missing)) {
    model.def(name, [=](const Model& self, const py::tuple& x, py::ssize_t axes, bool allow_nan) {
      const Points points = points_of(x, axes);
      auto out =
          per_row_array(points.front(), by_response ? std::optional(self.responses) : std::nullopt);
      double* data = out.mutable_data();
      run_unlocked(
          work_of(points, static_cast<double>(basis_of(self).terms()), self.responses),
          [&] { evaluate(self, points, data, allow_nan ? Missing::kGiveNan : Missing::kThrow); });
      return out;
    });
  };
  at_points("predict", true, predict);
  at_points("leverage", std::is_same_v<Model, RobustModel>, leverage);
}

}  // namespace lsqcore::bindings
