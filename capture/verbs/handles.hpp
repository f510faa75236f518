// Owners of libibverbs' objects.
#pragma once

#include <infiniband/verbs.h>

#include <memory>
#include <span>

namespace rdmascope::capture::verbs {

struct Release {
    void operator()(ibv_device** list) const { ibv_free_device_list(list); }
    void operator()(ibv_context* context) const { ibv_close_device(context); }
    void operator()(ibv_pd* pd) const { ibv_dealloc_pd(pd); }
    void operator()(ibv_mr* mr) const { ibv_dereg_mr(mr); }
    void operator()(ibv_comp_channel* channel) const { ibv_destroy_comp_channel(channel); }
    void operator()(ibv_cq* cq) const { ibv_destroy_cq(cq); }
    void operator()(ibv_qp* qp) const { ibv_destroy_qp(qp); }
    void operator()(ibv_wq* wq) const { ibv_destroy_wq(wq); }
    void operator()(ibv_rwq_ind_table* table) const { ibv_destroy_rwq_ind_table(table); }
    void operator()(ibv_flow* flow) const { ibv_destroy_flow(flow); }
};

template <typename Object>
using Handle = std::unique_ptr<Object, Release>;

/// Empty if the kernel has no RDMA support. A device that has been opened outlasts the list.
class DeviceList {
public:
    DeviceList() : list_(ibv_get_device_list(&count_)) {}

    std::span<ibv_device*> devices() const {
        return {list_.get(), list_ ? static_cast<std::size_t>(count_) : 0};
    }

private:
    int count_ = 0;
    Handle<ibv_device*> list_;
};

}  // namespace rdmascope::capture::verbs
