#include "tests/simnic/flow.hpp"

#include "tests/simnic/device.hpp"

namespace rdmascope::simnic {
namespace {

constexpr std::uint32_t prefetch_distance = 16;
/// A few milliseconds of work. Drops that take longer to work out than to happen would make each call longer
/// than the last, with the device locked, and no program could end its capture on time.
constexpr std::uint32_t most_drop_runs = 200'000;

}  // namespace

Flow::Flow(Qp& qp, std::unique_ptr<Traffic> traffic, const Settings& settings)
    : ibv_flow{0, qp.context, 0},
      qp_(qp),
      settings_(settings),
      traffic_(std::move(traffic)),
      start_(now() + settings.delay),
      flap_at_(settings.flap_at) {
    tally_.finished = settings.link_down || traffic_->due() == Traffic::ended;
}

std::int64_t Flow::next_arrival() const {
    return tally_.finished ? Traffic::ended : start_ + traffic_->due();
}

std::int64_t Flow::next_completion() const {
    return qp_.filled != qp_.posted && qp_.true_state != IBV_QPS_INIT ? next_arrival() : Traffic::ended;
}

void Flow::advance(std::int64_t time, std::uint64_t limit) {
    const std::uint64_t filled_before = qp_.filled;
    const bool receiving = qp_.true_state == IBV_QPS_RTR || qp_.true_state == IBV_QPS_RTS;
    if (qp_.true_state == IBV_QPS_ERR) tally_.finished = true;
    for (std::uint32_t drop_runs = 0; qp_.filled - filled_before < limit;) {
        const std::int64_t due = next_arrival();
        if (due > time) break;
        if (drop_runs == most_drop_runs) {
            // The rest of the traffic comes later.
            start_ += now() - due;
            break;
        }
        if (flapping_) {
            flapping_ = false;
            qp_.owner->set_link(true);
        }
        if (tally_.offered == flap_at_ || tally_.offered == settings_.fatal_at) {
            disturb();
            continue;
        }
        ++tally_.offered;
        tally_.naks += traffic_->is_injected_nak() ? 1 : 0;
        const bool has_buffer = receiving && qp_.filled != qp_.posted;
        const std::int64_t buffer_from = has_buffer ? qp_.receive(qp_.filled).posted_at : Traffic::ended;
        if (buffer_from <= due) {
            deliver(due);
        } else {
            drop_until(std::min(time, buffer_from - 1));
            ++drop_runs;
        }
        traffic_->next();
        if (traffic_->due() == Traffic::ended) tally_.finished = true;
    }
}

void Flow::drop_until(std::int64_t time) {
    const std::uint64_t undisturbed = std::min(flap_at_, settings_.fatal_at) - tally_.offered;
    const std::uint64_t skipped = traffic_->skip(time - start_, undisturbed);
    tally_.offered += skipped;
    tally_.out_of_buffer += 1 + skipped;
}

[[gnu::always_inline]] inline void Flow::deliver(std::int64_t time) {
    const std::uint64_t index = qp_.filled++;
    const Receive& receive = qp_.receive(index);
    __builtin_prefetch(qp_.segments_of(index + prefetch_distance)->data, 1);

    const std::uint32_t length = traffic_->length();
    ibv_wc_status status = IBV_WC_SUCCESS;
    if (!receive.permitted) {
        status = IBV_WC_LOC_PROT_ERR;
    } else if (length > receive.capacity) {
        status = IBV_WC_LOC_LEN_ERR;
    } else {
        traffic_->write({qp_.segments_of(index), receive.segment_count});
    }

    // Of a failed completion only the identifier and the status mean anything.
    const bool good = status == IBV_WC_SUCCESS;
    const bool completed =
        qp_.cq().push({receive.wr_id, good ? time : 0, &qp_, good ? length : 0xdead'beef, status});
    if (completed && good) {
        ++tally_.delivered;
        tally_.naks_delivered += traffic_->is_injected_nak() ? 1 : 0;
        return;
    }
    const bool oversize = completed && status == IBV_WC_LOC_LEN_ERR;
    ++(oversize ? tally_.oversize : tally_.failed);
    if (!oversize || settings_.profile.length_error_is_fatal) {
        qp_.flush();
        tally_.finished = true;
    }
}

void Flow::disturb() {
    if (tally_.offered == flap_at_) {
        flap_at_ = never;
        start_ += settings_.flap_duration;
        flapping_ = true;
        qp_.owner->set_link(false);
        return;
    }
    tally_.finished = true;
    if (settings_.fatal == "cq") {
        qp_.cq().fail();
        return;
    }
    if (settings_.fatal == "qp") {
        Context::of(context).raise({{.qp = &qp_}, IBV_EVENT_QP_FATAL});
    } else {
        qp_.owner->raise({{}, IBV_EVENT_DEVICE_FATAL});
    }
    qp_.flush();
}

}  // namespace rdmascope::simnic
