#include "bindings/bindings.h"

// threadpoolctl tells our module from others of a like name by this symbol.
extern "C" PYBIND11_EXPORT void lsqcore_thread_pool() {}

namespace lsqcore::bindings {

void bind_runtime(py::module_& module) {
  module.def("get_num_threads", &get_num_threads);
  module.def("set_num_threads", &set_num_threads);
  module.def("swap_listener", &swap_listener);
  module.def("measure_peak_flops", &measure_peak_flops);
  module.def("build_info", [] {
    const BuildInfo info = build_info();
    using namespace py::literals;
    return py::dict("version"_a = info.version, "compiler"_a = info.compiler,
                    "eigen_version"_a = info.eigen_version, "isa"_a = info.isa,
                    "supported_isas"_a = info.supported_isas, "num_threads"_a = get_num_threads());
  });
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("__version__") = LSQCORE_VERSION;
}

}  // namespace lsqcore::bindings
