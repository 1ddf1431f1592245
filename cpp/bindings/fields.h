// The fields of plain-data models, as Python reads and pickles them.
#pragma once
#include <algorithm>

#include "bindings/bindings.h"

namespace lsqcore::bindings {

constexpr int kPickleFormat = 1;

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

template <class Model, class Field>
void expose(py::class_<Model>& model, const char* name, Field Model::* member) {
  model.def_property_readonly(name,
                              [member](const Model& self) { return to_python(self.*member); });
}

template <class Model, class Fields>
py::dict save_fields(const Model& model, Fields fields) {
  py::dict state;
  state["format"] = kPickleFormat;
  fields(model, [&](const char* name, const auto& field) { state[name] = to_python(field); });
  return state;
}

template <class Model, class Fields>
Model load_fields(const py::dict& state, Fields fields) {
  if (state["format"].cast<int>() != kPickleFormat)
    throw py::value_error("this fit was saved by a newer lsqcore; upgrade to load it");
  Model model;
  fields(model, [&](const char* name, auto& field) {
    using Field = std::decay_t<decltype(field)>;
    if constexpr (std::is_arithmetic_v<Field>) {
      field = state[name].cast<Field>();
    } else {
      const auto array =
          state[name].cast<py::array_t<typename Field::value_type, py::array::c_style>>();
      field.assign(array.data(), array.data() + array.size());
    }
  });
  return model;
}

template <class Model, class Fields>
void make_picklable(py::class_<Model>& type, Fields fields) {
  type.def(py::pickle([fields](const Model& self) { return save_fields(self, fields); },
                      [fields](const py::dict& state) {
                        auto model = load_fields<Model>(state, fields);
                        require_valid(model);
                        return model;
                      }));
}

// Calls visit(name, field) on every field. The names are those in saved pickles.
struct LinearFields {
  template <class Model, class Visit>
  void operator()(Model& model, Visit visit) const {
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
};

}  // namespace lsqcore::bindings
