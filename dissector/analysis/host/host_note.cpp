#include "dissector/analysis/host/host_note.hpp"

#include <nlohmann/json.hpp>

namespace rdmascope::analysis {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view magic = "rdmascope host ";
/// An option's length has 16 bits.
constexpr std::size_t longest_option = 65'000;

std::string dump(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json to_json(const HostNote& note) {
    Json json{{"run", note.run}, {"port", note.port}, {"time", note.time}};
    for (const PortAddress& one : note.addresses) {
        Json entry{{"address", to_string(one.address)}, {"type", one.type}, {"netdev", one.netdev}};
        if (one.gid_index) entry["gid_index"] = *one.gid_index;
        json["addresses"].push_back(std::move(entry));
    }
    for (const Holding& one : note.holdings) {
        Json entry{{"qpns", one.qpns}, {"from", one.time.from}};
        if (one.time.to != latest_time) entry["to"] = one.time.to;
        if (one.owner.pid) entry["pid"] = *one.owner.pid;
        for_each_text(one.owner, [&](const char* key, const std::string& text) {
            if (!text.empty()) entry[key] = text;
        });
        json["holdings"].push_back(std::move(entry));
    }
    if (note.is_link_up) json["link_up"] = *note.is_link_up;
    if (!note.rises.empty()) json["rises"] = note.rises;
    return json;
}

std::string text_at(const Json& json, const char* key) {
    return json.value(key, std::string()).substr(0, Owner::longest_text);
}

Nanoseconds time_at(const Json& json, const char* key, Nanoseconds if_absent) {
    return std::clamp<Nanoseconds>(json.value(key, if_absent), 0, latest_time);
}

template <class Value>
std::optional<Value> optional_at(const Json& json, const char* key) {
    return json.contains(key) ? std::optional(json.at(key).get<Value>()) : std::nullopt;
}

/// Throws Json::exception.
HostNote from_json(const Json& json) {
    HostNote note{.run = json.at("run"),
                  .port = text_at(json, "port"),
                  .time = time_at(json, "time", 0),
                  .is_link_up = optional_at<bool>(json, "link_up"),
                  .rises = json.value("rises", decltype(HostNote::rises)())};
    for (const Json& one : json.value("addresses", Json::array())) {
        if (const std::optional<wire::Address> address = wire::parse_address(text_at(one, "address"))) {
            note.addresses.push_back({*address, optional_at<std::uint32_t>(one, "gid_index"),
                                      text_at(one, "type"), text_at(one, "netdev")});
        }
    }
    for (const Json& one : json.value("holdings", Json::array())) {
        Holding& holding = note.holdings.emplace_back();
        holding.owner.pid = optional_at<std::uint32_t>(one, "pid");
        for_each_text(holding.owner, [&](const char* key, std::string& text) { text = text_at(one, key); });
        holding.time = {time_at(one, "from", 0), time_at(one, "to", latest_time)};
        one.at("qpns").get_to(holding.qpns);
    }
    return note;
}

template <class Item>
void move_half(std::vector<Item>& from, std::vector<Item>& to) {
    const auto middle = from.begin() + std::ssize(from) / 2;
    to.assign(middle, from.end());
    from.erase(middle, from.end());
}

/// Takes about half of the note's lists into a second note.
HostNote split_off(HostNote& note) {
    HostNote second{note.run, note.port, note.time};
    move_half(note.addresses, second.addresses);
    if (note.holdings.size() == 1) {
        second.holdings = note.holdings;
        move_half(note.holdings.front().qpns, second.holdings.front().qpns);
    } else {
        move_half(note.holdings, second.holdings);
    }
    for (std::size_t count = note.rises.size() / 2; count != 0; --count)
        second.rises.insert(note.rises.extract(note.rises.begin()));
    return second;
}

}  // namespace

std::string owner_json(const Owner& owner) {
    Json json{{"pid", owner.pid ? Json(*owner.pid) : Json()}};
    for_each_text(owner, [&](const char* key, const std::string& text) {
        json[key] = text.empty() ? Json() : Json(text);
    });
    return dump(json);
}

std::vector<std::vector<std::uint8_t>> pack_note(const HostNote& note) {
    std::vector<std::vector<std::uint8_t>> options;
    for (std::vector<HostNote> waiting{note}; !waiting.empty();) {
        const std::string text = std::string(magic) + dump(to_json(waiting.back()));
        if (text.size() > longest_option) {
            waiting.push_back(split_off(waiting.back()));
        } else {
            options.emplace_back(text.begin(), text.end());
            waiting.pop_back();
        }
    }
    return options;
}

std::optional<HostNote> unpack_note(std::span<const std::uint8_t> option) {
    if (option.size() < magic.size() || !std::ranges::equal(option.first(magic.size()), magic))
        return std::nullopt;
    // Copying a value takes stack for each level of it.
    const auto is_shallow = [](int depth, Json::parse_event_t, const Json&) {
        constexpr int deepest = 8;
        return depth <= deepest;
    };
    const std::span<const std::uint8_t> text = option.subspan(magic.size());
    try {
        return from_json(Json::parse(text.begin(), text.end(), is_shallow));
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

}  // namespace rdmascope::analysis
