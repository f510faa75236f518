// What one opening of the device file owns. Objects refer to each other by shared pointers, so one that has
// a second owner is in use.
#pragma once

#include <map>

#include "tests/mlx5/steering.hpp"

namespace rdmascope::mlx5model {

template <typename Object>
class HandleTable : public std::map<std::uint32_t, std::shared_ptr<Object>> {
public:
    std::uint32_t add(std::shared_ptr<Object> object) {
        this->emplace(next_handle_, std::move(object));
        return next_handle_++;
    }

    [[nodiscard]] const std::shared_ptr<Object>& get(std::uint32_t handle) const {
        const auto found = this->find(handle);
        require(found != this->end());
        return found->second;
    }

    /// Returns the object, for a last look.
    std::shared_ptr<Object> remove(std::uint32_t handle) {
        require(get(handle).use_count() == 1, EBUSY);
        return std::move(this->extract(handle).mapped());
    }

private:
    std::uint32_t next_handle_ = 0;
};

struct Context {
    /// Null before GET_CONTEXT.
    std::shared_ptr<EventFile> async_events;
    /// By the program's descriptor.
    std::map<int, std::shared_ptr<EventFile>> channels;
    std::uint64_t* cq_doorbell;

    HandleTable<ProtectionDomain> pds;
    HandleTable<MemoryRegion> mrs;
    HandleTable<CompletionQueue> cqs;
    HandleTable<ReceiveQueue> wqs;
    HandleTable<IndirectionTable> tables;
    HandleTable<QueuePair> qps;
    HandleTable<Rule> flows;

    template <typename Visit>
    void for_each_receive_queue(Visit visit) const {
        for (const auto& [handle, wq] : wqs) visit(*wq);
        for (const auto& [handle, qp] : qps) {
            if (!qp->is_rss) visit(qp->first_queue());
        }
    }
};

}  // namespace rdmascope::mlx5model
