// A small verbs client for the adapter's own tests. Each step can be taken, or left out, by itself.
#pragma once

#include <infiniband/verbs.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "tests/simnic/host.hpp"
#include "tests/support/catch.hpp"

namespace rdmascope::simnic {

struct Variable {
    std::string name;
    std::string value;
};

struct Client {
    static constexpr std::uint32_t slot_size = 2048;

    /// The variables' names are without "SIMNIC_".
    explicit Client(std::initializer_list<Variable> variables = {}, std::uint32_t ring_depth = 16)
        : depth(ring_depth), memory(std::size_t{depth} * slot_size, 0xee) {
        for (const auto& [name, value] : variables) setenv(("SIMNIC_" + name).c_str(), value.c_str(), 1);
        Host::reset();
        for (const auto& [name, value] : variables) unsetenv(("SIMNIC_" + name).c_str());
        ibv_device** list = ibv_get_device_list(nullptr);
        context = ibv_open_device(list[0]);
        ibv_free_device_list(list);
        pd = ibv_alloc_pd(context);
        mr = ibv_reg_mr(pd, memory.data(), memory.size(), unsigned{IBV_ACCESS_LOCAL_WRITE});
        channel = ibv_create_comp_channel(context);
    }
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    ~Client() {
        if (flow != nullptr) ibv_destroy_flow(flow);
        if (qp != nullptr) ibv_destroy_qp(qp);
        if (cq != nullptr) ibv_destroy_cq(cq);
        if (null_mr != nullptr) ibv_dereg_mr(null_mr);
        if (mr != nullptr) ibv_dereg_mr(mr);
        ibv_destroy_comp_channel(channel);
        ibv_dealloc_pd(pd);
        ibv_close_device(context);
    }

    ibv_cq_ex* create_cq_ex(std::uint64_t fields) {
        ibv_cq_init_attr_ex attributes{.cqe = depth, .wc_flags = fields};
        ibv_cq_ex* extended = ibv_create_cq_ex(context, &attributes);
        cq = ibv_cq_ex_to_cq(extended);
        return extended;
    }

    /// The steps return 0 or an errno value.
    int create_qp(ibv_qp_type type = IBV_QPT_RAW_PACKET) {
        if (cq == nullptr) cq = ibv_create_cq(context, static_cast<int>(depth), nullptr, channel, 0);
        ibv_qp_init_attr attributes{
            .send_cq = cq, .recv_cq = cq, .cap = {.max_recv_wr = depth, .max_recv_sge = 2}, .qp_type = type};
        qp = ibv_create_qp(pd, &attributes);
        return qp == nullptr ? errno : 0;
    }

    int move_to(ibv_qp_state state, int attributes = 0, std::uint8_t port = 1) {
        ibv_qp_attr values{.qp_state = state, .port_num = port};
        return ibv_modify_qp(qp, &values, IBV_QP_STATE | attributes);
    }

    void make_ready(ibv_qp_type type = IBV_QPT_RAW_PACKET) {
        REQUIRE(create_qp(type) == 0);
        REQUIRE(move_to(IBV_QPS_INIT,
                        IBV_QP_PORT | (type == IBV_QPT_UD ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0)) == 0);
        REQUIRE(move_to(IBV_QPS_RTR) == 0);
    }

    std::uint8_t* slot(std::uint64_t index) { return &memory[index * slot_size]; }
    ibv_sge entry(std::uint64_t index, std::uint32_t length = slot_size) {
        return {reinterpret_cast<std::uintptr_t>(slot(index)), length, mr->lkey};
    }

    int post(std::uint64_t id, std::vector<ibv_sge> entries) {
        ibv_recv_wr request{id, nullptr, entries.data(), static_cast<int>(entries.size())};
        ibv_recv_wr* refused = nullptr;
        return ibv_post_recv(qp, &request, &refused);
    }

    void post_all() {
        for (std::uint32_t index = 0; index < depth; ++index) {
            if (post(index, {entry(index)}) != 0) FAIL("cannot post");
        }
    }

    int attach(std::uint8_t port = 1) {
        ibv_flow_attr attributes{.type = IBV_FLOW_ATTR_SNIFFER, .size = sizeof attributes, .port = port};
        ibv_flow* created = ibv_create_flow(qp, &attributes);
        if (created == nullptr) return errno;
        flow = created;
        return 0;
    }

    void start(ibv_qp_type type = IBV_QPT_RAW_PACKET) {
        make_ready(type);
        post_all();
        REQUIRE(attach() == 0);
    }

    template <typename Condition>
    static void wait_until(Condition condition) {
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
        while (!condition()) {
            if (std::chrono::steady_clock::now() > give_up) FAIL("timed out");
            std::this_thread::yield();
        }
    }

    ibv_wc receive() {
        ibv_wc completion{};
        wait_until([&] { return ibv_poll_cq(cq, 1, &completion) == 1; });
        return completion;
    }

    ibv_event_type next_event() {
        pollfd request{context->async_fd, POLLIN};
        REQUIRE(poll(&request, 1, 60'000) == 1);
        ibv_async_event event{};
        REQUIRE(ibv_get_async_event(context, &event) == 0);
        ibv_ack_async_event(&event);
        return event.event_type;
    }

    /// -1 if there is no such counter.
    [[nodiscard]] std::int64_t counter(const std::string& name) const {
        std::int64_t value = -1;
        std::ifstream(std::string(context->device->ibdev_path) + "/ports/1/hw_counters/" + name) >> value;
        return value;
    }

    std::uint32_t depth;
    std::vector<std::uint8_t> memory;
    ibv_context* context;
    ibv_pd* pd;
    ibv_mr* mr;
    ibv_mr* null_mr = nullptr;
    ibv_comp_channel* channel;
    ibv_cq* cq = nullptr;
    ibv_qp* qp = nullptr;
    ibv_flow* flow = nullptr;
};

}  // namespace rdmascope::simnic
