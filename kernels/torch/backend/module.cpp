/* The backend as a Python module. qcoll/_torch/compiled.py compiles this one file against the
 * user's torch, since each further file would parse torch's headers again. */
#include <sys/syscall.h>

#include <pybind11/chrono.h>
#include <pybind11/functional.h>
#include <torch/csrc/utils/pybind.h>

#include "backend.hpp"
#include "views.hpp"

namespace qcoll {

void run_signal_handlers() {
    if (syscall(SYS_gettid) != getpid()) return;
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() < 0) throw py::error_already_set();
}

/* Issues a RuntimeWarning for each line. If Python's filters turn a warning into an exception, it
 * is printed instead of raised, since the collective itself has succeeded. */
void warn(const char *lines) {
    const py::gil_scoped_acquire gil;
    for (const py::handle line : py::bytes(lines).attr("splitlines")())
        if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", PyBytes_AsString(line.ptr())) < 0)
            PyErr_WriteUnraisable(nullptr);
}

namespace {

using GlooPair = std::pair<c10::intrusive_ptr<Base>, int>;

Gloo gloo_of(const std::optional<GlooPair> &given) {
    return given ? Gloo{given->first, given->second} : Gloo{};
}

py::capsule make_link(const GlooPair &gloo, const py::capsule &peers, int workers) {
    qc_link *link = new Link(gloo_of(gloo), *peers.get_pointer<qc_link>(), workers);
    return py::capsule(link, "qc_link");
}

c10::intrusive_ptr<Base> make_backend(const GlooPair &gloo, const std::optional<GlooPair> &for_link,
                                      const std::optional<py::capsule> &handle,
                                      std::chrono::milliseconds timeout,
                                      Backend::Splitter splitter) {
    auto group =
        std::make_shared<Group>(gloo_of(gloo), gloo_of(for_link),
                                handle ? handle->get_pointer<qc_handle>() : nullptr, timeout);
    return c10::make_intrusive<Backend>(gloo.first->getRank(), gloo.first->getSize(),
                                        std::move(group), std::move(splitter));
}

void translate(std::exception_ptr thrown) { /* NOLINT(performance-unnecessary-value-param) */
    try {
        std::rethrow_exception(thrown);
    } catch (const GroupError &error) {
        PyErr_Format(py::module_::import("qcoll").attr("GroupError").ptr(), "%s", error.what());
    }
}

} // namespace
} // namespace qcoll

PYBIND11_MODULE(qcoll_backend, module) {
    py::register_exception_translator(qcoll::translate);
    qcoll::let_views_through();
    module.def("make_link", qcoll::make_link);
    module.def("make_backend", qcoll::make_backend);
    module.def("close_all", qcoll::OpenGroups::close_all, py::call_guard<py::gil_scoped_release>());
}
