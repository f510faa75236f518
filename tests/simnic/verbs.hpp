// The verbs that verbs.h calls through a context's tables, and not by name.
#pragma once

#include <infiniband/verbs.h>

namespace rdmascope::simnic {

inline constexpr int max_sge = 30;
inline constexpr int max_cqe = 4'194'303;

ibv_mr* alloc_null_mr(ibv_pd* pd);

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes);
int poll_cq(ibv_cq* handle, int count, ibv_wc* completions);
int req_notify_cq(ibv_cq* handle, int solicited_only);

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes);
int post_recv(ibv_qp* handle, ibv_recv_wr* request, ibv_recv_wr** refused);
ibv_flow* create_flow(ibv_qp* handle, ibv_flow_attr* attributes);
int destroy_flow(ibv_flow* handle);

}  // namespace rdmascope::simnic
