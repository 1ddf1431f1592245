#include "bindings/bindings.h"

namespace lsqcore::bindings {
namespace {

StackView stack_view(const py::array& array, const std::vector<Index>& shape) {
  const auto axes = static_cast<py::ssize_t>(shape.size());
  if (array.ndim() <= axes || array.ndim() > axes + 2 ||
      !std::equal(shape.begin(), shape.end(), array.shape())) {
    throw py::value_error("the arrays must already be broadcast to one stack");
  }
  return {matrix_view(array, axes), {array.strides(), array.strides() + axes}};
}

// `b` has one axis fewer than `a` for one right-hand side, and then so have x and rss.
py::tuple lstsq(const py::array& a, const py::array& b, const std::optional<py::array>& weights,
                std::optional<double> rcond) {
  LstsqStack stack;
  stack.shape.assign(a.shape(), a.shape() + std::max<py::ssize_t>(a.ndim() - 2, 0));
  stack.a = stack_view(a, stack.shape);
  stack.b = stack_view(b, stack.shape);
  if (weights) stack.weights = stack_view(*weights, stack.shape);
  stack.rcond = rcond;

  std::vector<Index> rss_shape = stack.shape, x_shape = stack.shape;
  x_shape.push_back(stack.a.first.cols);
  if (b.ndim() == a.ndim()) {
    x_shape.push_back(stack.b.first.cols);
    rss_shape.push_back(stack.b.first.cols);
  }
  Output<double> x(x_shape), rss(rss_shape), cond(stack.shape);
  Output<std::int64_t> rank(stack.shape);
  const LstsqOutput output{x.data(), rss.data(), rank.data(), cond.data()};
  const double depth = static_cast<double>(std::min(stack.a.first.rows, stack.a.first.cols) + 8);
  const double entries = static_cast<double>(a.size()) + static_cast<double>(b.size()) +
                         100.0 * static_cast<double>(rank.size());
  run_unlocked(2 * entries * depth, [&] { lsqcore::lstsq(stack, output); });
  return py::make_tuple(x.object(), rss.object(), rank.object(), cond.object());
}

}  // namespace

void bind_lstsq(py::module_& module) {
  module.def("lstsq", &lstsq, py::arg("a").noconvert(), py::arg("b").noconvert(),
             py::arg("weights").noconvert(), py::arg("rcond"));
}

}  // namespace lsqcore::bindings
