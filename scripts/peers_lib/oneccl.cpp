/* oneCCL's all-reduce behind C functions, for ctypes. */
#include <cstring>
#include <memory>
#include <string>

#include <oneapi/ccl.hpp>

static ccl::shared_ptr_class<ccl::kvs> store;
static std::unique_ptr<ccl::communicator> comm;

extern "C" {

int address_bytes() {
    return sizeof(ccl::kvs::address_type);
}

/* Initializes oneCCL. Rank 0 also creates oneCCL's key-value store and writes its address to
 * `address`, which every rank must then pass to join(). */
void start(int rank, char *address) {
    ccl::init();
    if (rank != 0) return;
    store = ccl::create_main_kvs();
    std::memcpy(address, store->get_address().data(), address_bytes());
}

void join(int rank, int ranks, const char *address) {
    ccl::kvs::address_type known;
    std::memcpy(known.data(), address, known.size());
    if (rank != 0) store = ccl::create_kvs(known);
    comm = std::make_unique<ccl::communicator>(ccl::create_communicator(ranks, rank, store));
}

void leave() {
    comm.reset();
    store.reset();
}

const char *version() {
    const auto parts = ccl::get_library_version();
    static const std::string text =
        "oneCCL " + std::to_string(parts.major) + "." + std::to_string(parts.minor);
    return text.c_str();
}

void repeat(void *x, size_t elements, bool is_bf16, int iterations) {
    const auto type = is_bf16 ? ccl::datatype::bfloat16 : ccl::datatype::float32;
    auto options = ccl::create_operation_attr<ccl::allreduce_attr>();
    /* These attributes let oneCCL cache its plan for the all-reduce, and reuse it in later
     * calls. */
    options.set<ccl::operation_attr_id::to_cache>(true);
    options.set<ccl::operation_attr_id::match_id>(
        ccl::string_class(std::to_string(elements).c_str()));
    while (iterations--)
        ccl::allreduce(x, x, elements, type, ccl::reduction::sum, *comm, options).wait();
}
}
