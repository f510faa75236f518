// A stored summary to JSON and back. A missing key keeps its default, and an unknown key or name is ignored.
#include <nlohmann/json.hpp>

#include "dissector/analysis/summaries/stored_keys.hpp"

namespace rdmascope::analysis {
namespace {

using Json = nlohmann::json;

/// It rises only with a change that earlier releases would misread.
constexpr std::uint32_t format_version = 1;
/// More than any capture has, and small enough that sums of counts cannot overflow.
constexpr std::uint64_t highest_count = std::uint64_t{1} << 53;
/// These two bound the memory that reading takes.
constexpr std::size_t most_items = 65'536, most_objects_and_lists = 400'000;

template <class Value>
concept Optional = requires(Value value) {
    value.has_value();
};

class Writer {
public:
    template <class Value>
    void operator()(const char* key, Value& value, std::uint64_t /*highest*/ = 0) {
        if (Json json = write(value); !json.empty()) object_[key] = std::move(json);
    }
    void require(bool /*holds*/, const char* /*key*/) {}

    template <class Value>
    static Json write(Value& value) {
        if constexpr (std::is_arithmetic_v<Value>) {
            return value;
        } else if constexpr (std::is_enum_v<Value>) {
            return std::string(stored_keys::names(value).at(static_cast<std::size_t>(value)));
        } else if constexpr (Optional<Value>) {
            return value ? write(*value) : Json();
        } else if constexpr (std::ranges::range<Value>) {
            Json list = Json::array();
            for (auto& item : value) list.push_back(write(item));
            return list;
        } else {
            Writer inner;
            stored_keys::members(inner, value);
            return std::move(inner.object_);
        }
    }

    static Json write(FlagCounts& counts) {
        Json json;
        for (const FlagDefinition& flag : flag_definitions) {
            if (counts[flag.flag] != 0) json[flag.name] = counts[flag.flag];
        }
        return json;
    }

    static Json write(Troubles& troubles) {
        Json json;
        for (auto [key, tally] : troubles.tallies()) json["tallies"][key.name()] = write(tally);
        if (troubles.has_details()) json["details"] = write(troubles.edit_details());
        return json;
    }

private:
    Json object_ = Json::object();
};

class Reader {
public:
    explicit Reader(const Json& object, const char* key) : object_(object) {
        require(object.is_object(), key);
    }

    template <class Value>
    void operator()(const char* key, Value& value, std::optional<std::uint64_t> highest = {}) const {
        if (const auto found = object_.find(key); found != object_.end()) read(*found, key, value, highest);
    }
    static void require(bool holds, const char* key) {
        if (!holds) throw BadSummary(std::string("it has an impossible value for '") + key + "'");
    }

private:
    using Highest = std::optional<std::uint64_t>;

    template <class Value>
    static void read(const Json& json, const char* key, Value& value, Highest highest) {
        if constexpr (std::is_same_v<Value, bool>) {
            require(json.is_boolean(), key);
            value = json.get<bool>();
        } else if constexpr (std::is_floating_point_v<Value>) {
            // They are sums of products of two counts.
            constexpr double highest_product = 1e60;
            require(json.is_number() && json.get<double>() >= 0 && json.get<double>() <= highest_product,
                    key);
            value = json.get<double>();
        } else if constexpr (std::is_integral_v<Value>) {
            // The only signed numbers are times.
            constexpr std::uint64_t usual =
                std::is_signed_v<Value>
                    ? latest_time
                    : std::min<std::uint64_t>(std::numeric_limits<Value>::max(), highest_count);
            require(json.is_number_unsigned() && json.get<std::uint64_t>() <= highest.value_or(usual), key);
            value = static_cast<Value>(json.get<std::uint64_t>());
        } else if constexpr (std::is_enum_v<Value>) {
            require(json.is_string(), key);
            const auto names = stored_keys::names(value);
            const auto found = std::ranges::find(names, json.get_ref<const std::string&>());
            if (found != names.end()) value = static_cast<Value>(found - names.begin());
        } else if constexpr (Optional<Value>) {
            typename Value::value_type present{};
            read(json, key, present, highest);
            value = present;
        } else if constexpr (std::ranges::range<Value>) {
            require(json.is_array() && json.size() <= most_items, key);
            // A list of fixed size takes what it has room for.
            const std::size_t count = std::min(json.size(), value.max_size());
            if constexpr (requires { value.resize(count); }) value.resize(count);
            for (std::size_t i = 0; i < count; ++i) read(json[i], key, value[i], highest);
        } else {
            const Reader inner(json, key);
            stored_keys::members(inner, value);
        }
    }

    static void read(const Json& json, const char* key, FlagCounts& counts, Highest /*highest*/) {
        const Reader inner(json, key);
        for (const FlagDefinition& flag : flag_definitions) {
            std::uint64_t count = 0;
            inner(flag.name, count);
            counts.add(flag.flag, count);
        }
    }

    static void read(const Json& json, const char* key, Troubles& troubles, Highest /*highest*/) {
        const Reader inner(json, key);
        if (json.contains("details")) inner("details", troubles.edit_details());
        const auto tallies = json.find("tallies");
        if (tallies == json.end()) return;
        require(tallies->is_object(), "tallies");
        for (auto tally = tallies->begin(); tally != tallies->end(); ++tally) {
            if (const auto known = TallyKey::find(tally.key()))
                read(*tally, "tallies", troubles.edit(*known), {});
        }
    }

    const Json& object_;
};

/// Goes through the same keys, so that no address is missed that a later release adds.
struct Renamer {
    const std::function<wire::Address(const wire::Address&)>& replace;
    const std::function<void(std::span<std::uint8_t>)>& replace_mac;

    template <class Value>
    void operator()(const char* key, Value& value, std::uint64_t /*highest*/ = 0) const {
        if constexpr (std::is_same_v<Value, wire::Address>) {
            value = replace(value);
        } else if constexpr (std::is_same_v<Value, decltype(PauseSummary::port)>) {
            replace_mac(value);
        } else if constexpr (std::is_same_v<Value, Troubles>) {
            if (value.has_details()) (*this)(key, value.edit_details());
        } else if constexpr (Optional<Value>) {
            if (value) (*this)(key, *value);
        } else if constexpr (std::ranges::range<Value>) {
            for (auto& item : value) (*this)(key, item);
        } else if constexpr (std::is_class_v<Value> && !std::is_same_v<Value, FlagCounts>) {
            stored_keys::members(*this, value);
        }
    }
    static void require(bool /*holds*/, const char* /*key*/) {}
};

}  // namespace

StoredSummary with_other_addresses(const StoredSummary& stored,
                                   const std::function<wire::Address(const wire::Address&)>& replace,
                                   const std::function<void(std::span<std::uint8_t>)>& replace_mac) {
    StoredSummary renamed = stored;
    Renamer{replace, replace_mac}("", renamed);
    Summary& summary = renamed.summary;
    std::ranges::sort(summary.hosts, {}, &HostSummary::address);
    std::ranges::sort(summary.turns, {}, &HostTurns::address);
    std::ranges::sort(summary.notices, {}, &NoticeSummary::key);
    std::ranges::sort(summary.pauses, {},
                      [](const PauseSummary& one) { return std::pair(one.port, one.priority); });
    return renamed;
}

std::string summary_to_json(const StoredSummary& stored) {
    // The lists of keys take their members as changeable, for the reader's sake.
    StoredSummary copy = stored;
    Json json = Writer::write(copy);
    json["version"] = format_version;
    return json.dump();
}

StoredSummary summary_from_json(std::string_view text) {
    const std::size_t opened = std::ranges::count(text, '{') + std::ranges::count(text, '[');
    if (opened > most_objects_and_lists) throw BadSummary("it is too large");
    const Json json = Json::parse(text, nullptr, false);
    if (!json.is_object()) throw BadSummary("it is not a JSON object");
    const Reader reader(json, "");
    std::uint32_t version = 0;
    reader("version", version);
    if (version > format_version) throw BadSummary("it needs a later release of rdmascope");
    Reader::require(version != 0, "version");
    StoredSummary stored;
    stored_keys::members(reader, stored);
    return stored;
}

}  // namespace rdmascope::analysis
