#pragma once

#include <memory>

namespace rdmascope::analysis {

/// Like std::optional, for a large value that few owners have: an empty one takes only a pointer's room.
template <class Value>
class Boxed {
public:
    using value_type = Value;

    Boxed() = default;
    Boxed(Value value) : value_(std::make_unique<Value>(std::move(value))) {}
    Boxed(const Boxed& other) : value_(other ? std::make_unique<Value>(*other) : nullptr) {}
    Boxed(Boxed&&) noexcept = default;
    Boxed& operator=(const Boxed& other) { return *this = Boxed(other); }
    Boxed& operator=(Boxed&&) noexcept = default;

    bool has_value() const { return value_ != nullptr; }
    explicit operator bool() const { return has_value(); }
    Value& operator*() { return *value_; }
    const Value& operator*() const { return *value_; }
    Value* operator->() { return value_.get(); }
    const Value* operator->() const { return value_.get(); }
    /// Makes the value, if it is not there.
    Value& edit() {
        if (!value_) value_ = std::make_unique<Value>();
        return *value_;
    }

    bool operator==(const Boxed& other) const {
        return *this && other ? **this == *other : value_ == other.value_;
    }

private:
    std::unique_ptr<Value> value_;
};

}  // namespace rdmascope::analysis
