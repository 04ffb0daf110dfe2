/* Maps torch's dtypes and reductions to libqcoll's. */
#pragma once

#include <optional>

#include <qcoll/qcoll.h>
#include <torch/csrc/distributed/c10d/Types.hpp>

namespace qcoll {

using c10d::ReduceOp;

/* Returns the libqcoll type in which a dtype is sent. A complex dtype is sent as pairs of its real
 * type, and a dtype that libqcoll lacks as raw bytes. */
inline qc_type type_of(at::ScalarType dtype) {
    switch (c10::toRealValueType(dtype)) {
    case at::kFloat: return QC_FP32;
    case at::kHalf: return QC_FP16;
    case at::kBFloat16: return QC_BF16;
    case at::kDouble: return QC_FP64;
    case at::kInt: return QC_INT32;
    case at::kLong: return QC_INT64;
    default: return QC_BYTE;
    }
}

/* Returns the dtype in which a tensor is reduced: int32 for bool and for 8- and 16-bit integers.
 * Converting the result back makes an overflowing sum wrap around, and turns a sum of bools into a
 * logical or. Gloo gives the same results. */
inline at::ScalarType widened(at::ScalarType dtype) {
    const bool is_narrow =
        dtype == at::kBool || dtype == at::kByte || dtype == at::kChar || dtype == at::kShort;
    return is_narrow ? at::kInt : dtype;
}

inline std::optional<qc_reduction> reduction_of(const ReduceOp &op) {
    switch (op.op_) {
    case ReduceOp::SUM: return QC_REDUCE_SUM;
    case ReduceOp::AVG: return QC_REDUCE_MEAN;
    case ReduceOp::MAX: return QC_REDUCE_MAX;
    case ReduceOp::MIN: return QC_REDUCE_MIN;
    case ReduceOp::PREMUL_SUM: return QC_REDUCE_PREMUL_SUM;
    default: return std::nullopt;
    }
}

inline double factor_of(const ReduceOp &op) {
    if (op.op_ != ReduceOp::PREMUL_SUM) return 0;
    const auto *given = static_cast<const c10d::PreMulSumSupplement *>(op.supplement_.get());
    TORCH_CHECK(given, "PREMUL_SUM needs a factor");
    return given->tensor_factor.defined() ? given->tensor_factor.item<double>()
                                          : given->double_factor;
}

inline bool is_sum(const ReduceOp &op) {
    return op.op_ == ReduceOp::SUM || op.op_ == ReduceOp::AVG || op.op_ == ReduceOp::PREMUL_SUM;
}

inline bool is_float_sum(at::ScalarType dtype, const ReduceOp &op) {
    return is_sum(op) && (dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16);
}

inline bool can_reduce(at::ScalarType dtype, const ReduceOp &op) {
    if (c10::isComplexType(dtype) && !is_sum(op)) return false;
    if (dtype == at::kBool && op.op_ == ReduceOp::AVG) return false;
    return reduction_of(op) && type_of(widened(dtype)) != QC_BYTE;
}

} // namespace qcoll
