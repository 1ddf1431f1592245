// What the binding files share: views of NumPy arrays, and running without the GIL.
#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <functional>

#include "lsqcore/lsqcore.h"

namespace lsqcore::bindings {

namespace py = pybind11;

// The matrix on axes `row_axis` and the next. An array that ends at `row_axis` gives one column.
MatrixView matrix_view(const py::array& array, py::ssize_t row_axis = 0);

// A new array, or a Python number if the shape is empty.
template <class T>
class Output {
 public:
  explicit Output(const std::vector<Index>& shape) {
    if (!shape.empty()) array_.emplace(shape);
  }
  T* data() { return array_ ? array_->mutable_data() : &number_; }
  py::ssize_t size() const { return array_ ? array_->size() : 1; }
  py::object object() const { return array_ ? py::object(*array_) : py::cast(number_); }

 private:
  std::optional<py::array_t<T>> array_;
  T number_{};
};

// Runs `call`, which must touch no Python object. Unless `work`, a rough count of operations, is
// tiny, it releases the GIL and lets signal handlers run, so that Ctrl-C raises KeyboardInterrupt.
void run_unlocked(double work, const std::function<void()>& call);

// The same for a call that needs the GIL, and keeps it.
void run_locked(const std::function<void()>& call);

// Sets what this thread's long calls tell their share of the work to, or None. Returns the last.
py::object swap_listener(py::object listener);

void bind_accumulator(py::module_& module);
void bind_curve_fit(py::module_& module);
void bind_latent(py::module_& module);
void bind_linear_model(py::module_& module);
void bind_lstsq(py::module_& module);
void bind_robust(py::module_& module);
void bind_runtime(py::module_& module);
void bind_subspace(py::module_& module);
void bind_warp(py::module_& module);

}  // namespace lsqcore::bindings
