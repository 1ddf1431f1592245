#include <chrono>
#include <thread>

#include "bindings/bindings.h"

namespace lsqcore::bindings {
namespace {

// Taking the GIL back from a busy thread can cost 5 ms, so calls of a few microseconds keep it.
constexpr double kTinyWork = 2e5;

Scalar scalar_of(const py::dtype& dtype) {
  const py::ssize_t size = dtype.itemsize();
  switch (dtype.kind()) {
    case 'b':
      return Scalar::kBool;
    case 'i':
      return size == 1   ? Scalar::kInt8
             : size == 2 ? Scalar::kInt16
             : size == 4 ? Scalar::kInt32
                         : Scalar::kInt64;
    case 'u':
      return size == 1   ? Scalar::kUint8
             : size == 2 ? Scalar::kUint16
             : size == 4 ? Scalar::kUint32
                         : Scalar::kUint64;
    case 'f':
      return size == 2   ? Scalar::kFloat16
             : size == 4 ? Scalar::kFloat32
             : size == 8 ? Scalar::kFloat64
                         : Scalar::kLongDouble;
    default:
      throw py::type_error("expected an array of real numbers");
  }
}

// Before Python 3.14, a daemon thread that asks for the GIL during shutdown is ended by unwinding
// its stack. That would abort in our destructors, so the thread sleeps until the process ends.
void take_gil(PyThreadState* state) {
  struct SleepIfUnwound {
    bool armed = true;
    ~SleepIfUnwound() {
      while (armed) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(state);
  guard.armed = false;
}

thread_local PyObject* listener =
    nullptr;  // Owned. Python's `finally` clears it before the thread ends.

// Runs signal handlers and the listener, with the GIL. True if one of them raised.
bool python_raises() {
  if (PyErr_CheckSignals() != 0) return true;
  if (listener == nullptr) return false;
  PyObject* own = std::exchange(listener, nullptr);  // It may call lsqcore itself.
  PyObject* result = PyObject_CallFunction(own, "d", share_done());
  listener = own;
  Py_XDECREF(result);
  return result == nullptr;
}

}  // namespace

MatrixView matrix_view(const py::array& array, py::ssize_t row_axis) {
  const py::dtype dtype = array.dtype();
  const bool is_vector = array.ndim() == row_axis + 1;
  return {array.data(),
          array.shape(row_axis),
          is_vector ? 1 : array.shape(row_axis + 1),
          array.strides(row_axis),
          is_vector ? 0 : array.strides(row_axis + 1),
          scalar_of(dtype),
          dtype.byteorder() == (PY_LITTLE_ENDIAN ? '>' : '<')};
}

void run_unlocked(double work, const std::function<void()>& call) {
  if (work < kTinyWork) return call();
  PyThreadState* state = PyEval_SaveThread();
  std::exception_ptr error;
  try {
    const CancellationScope scope([state] {
      take_gil(state);
      const bool raised = python_raises();
      PyEval_SaveThread();
      return raised;
    });
    call();
  } catch (...) {
    error = std::current_exception();
  }
  take_gil(state);
  if (PyErr_Occurred() != nullptr)
    throw py::error_already_set();  // From a handler or the listener.
  if (error) std::rethrow_exception(error);
}

void run_locked(const std::function<void()>& call) {
  const CancellationScope scope(
      [] { return python_raises() ? throw py::error_already_set() : false; });
  call();
}

py::object swap_listener(py::object next) {
  PyObject* last = std::exchange(listener, next.is_none() ? nullptr : next.release().ptr());
  return last == nullptr ? py::none() : py::reinterpret_steal<py::object>(last);
}

}  // namespace lsqcore::bindings

PYBIND11_MODULE(_lsqcore, module) {
  lsqcore::bindings::bind_accumulator(module);
  lsqcore::bindings::bind_curve_fit(module);
  lsqcore::bindings::bind_latent(module);
  lsqcore::bindings::bind_linear_model(module);
  lsqcore::bindings::bind_lstsq(module);
  lsqcore::bindings::bind_robust(module);
  lsqcore::bindings::bind_runtime(module);
  lsqcore::bindings::bind_subspace(module);
  lsqcore::bindings::bind_warp(module);

  // Python's reduction for pickle protocols 0 and 1 aborts on these classes. That for 2 serves all.
  namespace py = pybind11;
  for (const char* name :
       {"Accumulator", "LatentModel", "LinearModel", "RobustModel", "Mapping", "Subspace"}) {
    const py::object type = module.attr(name);
    const auto reduce = [](const py::object& self, int) {
      return py::module_::import("builtins").attr("object").attr("__reduce_ex__")(self, 2);
    };
    type.attr("__reduce_ex__") = py::cpp_function(reduce, py::is_method(type));
  }
}
