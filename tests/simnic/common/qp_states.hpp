// The kernel's table of state changes, for raw and UD queue pairs.
#pragma once

#include <infiniband/verbs.h>

namespace rdmascope::simnic {

/// The attributes that a transition takes, no more and no fewer; 0 if there is no such transition.
inline int attributes_for(ibv_qp_type type, ibv_qp_state from, ibv_qp_state to) {
    const bool raw = type == IBV_QPT_RAW_PACKET;
    if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET)) return IBV_QP_STATE;
    if (from == IBV_QPS_RESET && to == IBV_QPS_INIT) {
        return IBV_QP_STATE | IBV_QP_PORT | (raw ? 0 : IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
    }
    if (from == IBV_QPS_INIT && to == IBV_QPS_RTR) return IBV_QP_STATE;
    if (from == IBV_QPS_RTR && to == IBV_QPS_RTS) return IBV_QP_STATE | (raw ? 0 : IBV_QP_SQ_PSN);
    return 0;
}

}  // namespace rdmascope::simnic
