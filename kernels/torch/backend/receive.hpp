/* Lets Gloo receive into a tensor that is not contiguous. */
#pragma once

#include "gloo.hpp"
#include "operands.hpp"

namespace qcoll {

/* A receive into a contiguous copy of a tensor. wait() writes the copy back. */
class CopiedReceive final : public c10d::Work {
  public:
    CopiedReceive(Pending receive, Operands operands, Tensors outputs)
        : Work(-1, receive->retrieveOpType()), receive_(std::move(receive)),
          operands_(std::move(operands)), outputs_(std::move(outputs)) {
    }

    bool wait(std::chrono::milliseconds timeout) override {
        const bool has_come = isCompleted() || receive_->wait(timeout);
        const PlainDispatch plain;
        if (has_come) operands_.write_back();
        if (has_come) finish();
        return has_come;
    }
    int sourceRank() const override {
        return receive_->sourceRank();
    }
    Tensors result() override {
        return outputs_;
    }

  private:
    const Pending receive_;
    Operands operands_;
    const Tensors outputs_;
};

} // namespace qcoll
