// The application in each guest: one RC connection, set up without CM, as MPI and NCCL do.
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "tests/support/options.hpp"

namespace {

using namespace rdmascope::testing;

constexpr const char* usage = R"(Usage: lab-peer requester|responder [OPTION...]
Give both the same options. Prints its QP number and the requester's last completion status, as JSON.
  --verbs LETTERS   taken in turn: s SEND, w WRITE, r READ, a atomic (w)
  --count N         messages (40)          --size BYTES   (4000)
  --small N         the first N have 64 bytes
  --depth N         messages in flight (8) --psn N        the first PSN (1000)
  --timeout N       4.096 us x 2^N (21)    --retries N    (6)
  --refuse N        the responder posts receives only after this many RNR NAKs
  --wrong-key       in the last message
)";

struct Plan {
    std::string verbs = "w";
    std::uint64_t count = 40, size = 4000, small = 0, depth = 8, psn = 1000, timeout = 21, retries = 6,
                  refuse = 0;
    bool wrong_key = false;
};

/// What the two tell each other over TCP.
struct Card {
    ibv_gid gid;
    std::uint64_t address;
    std::uint32_t r_key;
    std::uint32_t qpn;
};

void check(bool ok, const char* step) {
    if (!ok) throw std::system_error(errno, std::generic_category(), step);
}

template <typename Resource>
auto own(Resource* resource, int (*destroy)(Resource*), const char* step) {
    check(resource != nullptr, step);
    return std::unique_ptr<Resource, int (*)(Resource*)>(resource, destroy);
}

template <typename Resource>
using Owned = std::unique_ptr<Resource, int (*)(Resource*)>;

/// A TCP connection between the guests.
class Line {
public:
    explicit Line(bool calls) {
        const sockaddr_in responder{AF_INET, htons(18515), {inet_addr("192.0.2.2")}};
        const auto* address = reinterpret_cast<const sockaddr*>(&responder);
        socket_ = socket(AF_INET, SOCK_STREAM, 0);
        if (calls) {
            while (connect(socket_, address, sizeof responder) != 0) usleep(50'000);
            return;
        }
        const int listener = socket_, on = 1;
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        check(bind(listener, address, sizeof responder) == 0 && listen(listener, 1) == 0, "listen");
        socket_ = accept(listener, nullptr, nullptr);
        close(listener);
    }
    ~Line() { close(socket_); }
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;

    template <typename Value>
    Value exchange(Value value) const {
        check(write(socket_, &value, sizeof value) == sizeof value, "write");
        check(recv(socket_, &value, sizeof value, MSG_WAITALL) == sizeof value, "read");
        return value;
    }
    /// Returns when both have come this far.
    void meet() const { exchange('.'); }

private:
    int socket_;
};

class Endpoint {
public:
    explicit Endpoint(const Plan& plan) : plan_(plan), buffer_(plan.size / 8 + 8) {}

    Card card() const {
        Card card{.address = reinterpret_cast<std::uintptr_t>(buffer_.data()),
                  .r_key = region_->rkey,
                  .qpn = qp_->qp_num};
        check(ibv_query_gid(context_.get(), 1, ipv4_gid, &card.gid) == 0, "query GID");
        return card;
    }

    void connect(const Card& peer) {
        peer_ = peer;
        ibv_qp_attr attributes{};
        attributes.qp_access_flags = access;
        attributes.port_num = 1;
        move_to(IBV_QPS_INIT, attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
        attributes.path_mtu = IBV_MTU_1024;
        attributes.dest_qp_num = peer.qpn;
        attributes.rq_psn = attributes.sq_psn = plan_.psn;
        attributes.max_dest_rd_atomic = attributes.max_rd_atomic = 4;
        attributes.min_rnr_timer = 24;  // 40.96 ms
        attributes.ah_attr = {.grh = {.dgid = peer.gid, .sgid_index = ipv4_gid, .hop_limit = 64},
                              .is_global = 1,
                              .port_num = 1};
        move_to(IBV_QPS_RTR, attributes,
                IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                    IBV_QP_MIN_RNR_TIMER);
        attributes.timeout = plan_.timeout;
        attributes.retry_cnt = plan_.retries;
        attributes.rnr_retry = 7;
        move_to(
            IBV_QPS_RTS, attributes,
            IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
    }

    void post_receives() {
        ibv_sge piece = piece_of(plan_.size);
        ibv_recv_wr request{.sg_list = &piece, .num_sge = 1};
        ibv_recv_wr* bad = nullptr;
        for (std::uint64_t i = 0; i < plan_.count; ++i)
            check(ibv_post_recv(qp_.get(), &request, &bad) == 0, "post receive");
    }

    /// Returns the status of the first message that fails, or success.
    ibv_wc_status send_all() {
        std::uint64_t posted = 0;
        for (std::uint64_t completed = 0; completed < plan_.count;) {
            while (posted < plan_.count && posted - completed < plan_.depth) post(posted++);
            ibv_wc completion{};
            if (ibv_poll_cq(cq_.get(), 1, &completion) != 1) {
                usleep(2000);
            } else if (completion.status != IBV_WC_SUCCESS) {
                return completion.status;
            } else {
                ++completed;
            }
        }
        return IBV_WC_SUCCESS;
    }

private:
    static constexpr int ipv4_gid = 1;
    static constexpr int access =
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

    static ibv_context* open_first_device() {
        const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(ibv_get_device_list(nullptr),
                                                                           ibv_free_device_list);
        return devices && *devices != nullptr ? ibv_open_device(*devices) : nullptr;
    }

    ibv_qp* create_qp() const {
        const auto depth = static_cast<std::uint32_t>(plan_.count);
        ibv_qp_init_attr attributes{.send_cq = cq_.get(),
                                    .recv_cq = cq_.get(),
                                    .cap = {depth, depth, 1, 1},
                                    .qp_type = IBV_QPT_RC,
                                    .sq_sig_all = 1};
        return ibv_create_qp(domain_.get(), &attributes);
    }

    void move_to(ibv_qp_state state, ibv_qp_attr& attributes, int mask) {
        attributes.qp_state = state;
        check(ibv_modify_qp(qp_.get(), &attributes, IBV_QP_STATE | mask) == 0, "modify QP");
    }

    ibv_sge piece_of(std::uint32_t length) const {
        return {reinterpret_cast<std::uintptr_t>(buffer_.data()), length, region_->lkey};
    }

    void post(std::uint64_t index) {
        const char verb = plan_.verbs[index % plan_.verbs.size()];
        ibv_sge piece = piece_of(verb == 'a' ? 8 : index < plan_.small ? 64 : plan_.size);
        const std::uint32_t key = peer_.r_key ^ (plan_.wrong_key && index + 1 == plan_.count ? 0x5500 : 0);
        ibv_send_wr request{.sg_list = &piece, .num_sge = 1};
        request.opcode = verb == 's'   ? IBV_WR_SEND
                         : verb == 'w' ? IBV_WR_RDMA_WRITE
                         : verb == 'r' ? IBV_WR_RDMA_READ
                                       : IBV_WR_ATOMIC_FETCH_AND_ADD;
        if (verb == 'a') {
            request.wr.atomic = {.remote_addr = peer_.address, .compare_add = 1, .rkey = key};
        } else {
            request.wr.rdma = {peer_.address, key};
        }
        ibv_send_wr* bad = nullptr;
        // A QP that has just failed refuses the request; its completion tells why.
        if (ibv_post_send(qp_.get(), &request, &bad) != 0) std::perror("post send");
    }

    Plan plan_;
    Card peer_{};
    std::vector<std::uint64_t> buffer_;
    Owned<ibv_context> context_ = own(open_first_device(), ibv_close_device, "open device");
    Owned<ibv_pd> domain_ = own(ibv_alloc_pd(context_.get()), ibv_dealloc_pd, "allocate PD");
    Owned<ibv_mr> region_ = own(ibv_reg_mr(domain_.get(), buffer_.data(), buffer_.size() * 8, access),
                                ibv_dereg_mr, "register memory");
    Owned<ibv_cq> cq_ =
        own(ibv_create_cq(context_.get(), static_cast<int>(2 * plan_.count), nullptr, nullptr, 0),
            ibv_destroy_cq, "create CQ");
    Owned<ibv_qp> qp_ = own(create_qp(), ibv_destroy_qp, "create QP");
};

std::uint64_t rnr_naks_sent() {
    std::uint64_t count = 0;
    std::ifstream("/sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err") >> count;
    return count;
}

int run(int argc, char** argv) {
    Plan plan;
    const auto words = parse_options(argc, argv,
                                     {{"verbs", &plan.verbs},
                                      {"count", &plan.count},
                                      {"size", &plan.size},
                                      {"small", &plan.small},
                                      {"depth", &plan.depth},
                                      {"psn", &plan.psn},
                                      {"timeout", &plan.timeout},
                                      {"retries", &plan.retries},
                                      {"refuse", &plan.refuse},
                                      {"wrong-key", &plan.wrong_key}});
    if (words.size() != 1) throw std::invalid_argument("wrong arguments");
    const bool requests = words[0] == "requester";
    const std::uint64_t enough_refusals = rnr_naks_sent() + plan.refuse;
    Endpoint endpoint(plan);
    const Line line(requests);
    endpoint.connect(line.exchange(endpoint.card()));
    if (!requests && plan.refuse == 0) endpoint.post_receives();
    line.meet();
    if (!requests && plan.refuse > 0) {
        while (rnr_naks_sent() < enough_refusals) usleep(20'000);
        endpoint.post_receives();
    }
    const ibv_wc_status status = requests ? endpoint.send_all() : IBV_WC_SUCCESS;
    // The cable keeps order, so after two meetings every request has arrived and so has its answer.
    line.meet();
    line.meet();
    std::printf("{\"qpn\": %u, \"status\": \"%s\"}\n", endpoint.card().qpn, ibv_wc_status_str(status));
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return run_tool(usage, [&] { return run(argc, argv); });
}
