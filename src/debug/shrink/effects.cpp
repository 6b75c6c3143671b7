#include "debug/shrink/effects.hpp"

namespace cukiln {
namespace {

using Base = Value::Base;
using Kind = Operation::Kind;

constexpr Value unknown_value{Base::unknown};
constexpr std::int64_t word_size = 8;
constexpr std::int64_t farthest_offset = std::int64_t{1} << 40U;

Value joined(const Value& one, const Value& other) {
  if (one.base == Base::undefined) return other;
  return other.base == Base::undefined || one == other ? one : unknown_value;
}

Value moved(Value value, std::int64_t by) {
  if (value.base == Base::frame || value.base == Base::parameter) value.offset += by;
  return std::abs(value.offset) > farthest_offset ? unknown_value : value;
}

Value undefined_or_unknown(const Value& value) {
  return value.base == Base::undefined ? value : unknown_value;
}

void widen(Extent& extent, const Extent& more) {
  extent = extent.empty()
               ? more
               : Extent{std::min(extent.begin, more.begin), std::max(extent.end, more.end)};
}

struct Reach {
  Value start;
  std::int64_t size = 0;

  [[nodiscard]] Extent bytes() const { return {start.offset, start.offset + size}; }
  [[nodiscard]] Extent words() const {
    return {start.offset / word_size, (start.offset + size + word_size - 1) / word_size};
  }
  [[nodiscard]] bool is_one_word() const {
    return size == word_size && start.offset % word_size == 0;
  }
};

// What each register and each word of the frame may hold. The order of operations plays no part.
class Values {
 public:
  Values(const Operations& operations, const std::vector<const Effects*>& callees)
      : operations_(operations),
        callees_(callees),
        registers_(operations.register_count),
        words_((operations.frame_size + word_size - 1) / word_size) {
    registers_[any_constant] = unknown_value;
    registers_[frame_address] = {Base::frame};
    // An address that is still undefined when nothing changes any more could be anything.
    for (const bool is_settled : {false, true}) {
      is_settled_ = is_settled;
      do {
        changed_ = false;
        for (const Operation& operation : operations.list) apply(operation);
      } while (changed_);
    }
  }

  [[nodiscard]] bool is_defined(Register id) const {
    return registers_[id].base != Base::undefined;
  }

  [[nodiscard]] Value operand(const Operation& operation) const {
    Value value;
    for (const Register id : operation.values) value = joined(value, registers_[id]);
    return operation.is_word ? value : undefined_or_unknown(value);
  }

  // The first eight bytes of a parameter or a result, as far as this operation sets them.
  [[nodiscard]] Value leading_word(const Operation& operation) const {
    return operation.offset == 0 ? operand(operation) : undefined_or_unknown(operand(operation));
  }

  // The memory that a load, a store or a call reads or writes.
  [[nodiscard]] std::vector<Reach> reaches(const Operation& operation, bool writes) const {
    if (operation.kind == (writes ? Kind::store : Kind::load)) {
      if (writes && operand(operation).base == Base::undefined) return {};
      return {reach(address_of(operation), {operation.offset, operation.offset + operation.size})};
    }
    if (operation.kind != Kind::call) return {};
    const Effects& callee = *callees_[operation.call];
    if (callee.must_run || (!writes && callee.reads_anywhere)) return {{unknown_value}};
    std::vector<Reach> all;
    for (std::uint32_t i = 0; i < callee.parameters.size(); ++i) {
      const Extent& extent = writes ? callee.parameters[i].writes : callee.parameters[i].reads;
      if (!extent.empty()) all.push_back(reach(argument(operation.call, i), extent));
    }
    return all;
  }

 private:
  [[nodiscard]] Value address_of(const Operation& operation) const {
    if (operation.space == Operation::Space::other) return {Base::global};
    return in_space(registers_[operation.address], operation);
  }

  static Value in_space(const Value& value, const Operation& operation) {
    const bool holds = operation.space == Operation::Space::generic || value.base == Base::frame;
    return holds ? value : undefined_or_unknown(value);
  }

  [[nodiscard]] Reach reach(const Value& pointer, const Extent& extent) const {
    const Reach result{moved(pointer, extent.begin), extent.end - extent.begin};
    const bool leaves_frame =
        result.start.base == Base::frame &&
        (result.bytes().begin < 0 || result.bytes().end > operations_.frame_size);
    return leaves_frame || (is_settled_ && pointer.base == Base::undefined) ? Reach{unknown_value}
                                                                            : result;
  }

  [[nodiscard]] Value argument(std::uint32_t call, std::uint32_t parameter) const {
    Value value;
    for (const std::uint32_t index : operations_.calls[call].passes) {
      const Operation& pass = operations_.list[index];
      if (pass.parameter == parameter && pass.offset < word_size)
        value = joined(value, leading_word(pass));
    }
    return value;
  }

  [[nodiscard]] Value loaded(const Operation& load) const {
    const Reach from = reaches(load, false).front();
    if (from.start.base != Base::frame) return undefined_or_unknown(from.start);
    if (frame_is_unknown_) return unknown_value;
    Value value;
    for (auto word = from.words().begin; word < from.words().end; ++word)
      value = joined(value, words_[word]);
    return load.is_word && from.is_one_word() ? value : undefined_or_unknown(value);
  }

  [[nodiscard]] Value made_by(const Operation& operation) const {
    const bool is_leading_word = operation.is_word && operation.offset == 0;
    switch (operation.kind) {
      case Kind::move:
        return moved(in_space(registers_[operation.values.front()], operation), operation.offset);
      case Kind::global_address:
        return {Base::global};
      case Kind::load:
        return loaded(operation);
      case Kind::read_parameter:
        return is_leading_word && !operations_.parameter_address_taken[operation.parameter]
                   ? Value{Base::parameter, operation.parameter}
                   : unknown_value;
      case Kind::take_result: {
        const Value& result = callees_[operation.call]->result;
        if (!is_leading_word) return undefined_or_unknown(result);
        if (result.base != Base::parameter) return result;
        return moved(argument(operation.call, result.parameter), result.offset);
      }
      default:
        return unknown_value;
    }
  }

  void add(Value& known, const Value& more) {
    const Value both = joined(known, more);
    changed_ |= std::exchange(known, both) != both;
  }

  void apply(const Operation& operation) {
    for (const Register id : operation.made) add(registers_[id], made_by(operation));
    for (const Reach& to : reaches(operation, true)) {
      if (to.start.base == Base::unknown) changed_ |= !std::exchange(frame_is_unknown_, true);
      if (to.start.base != Base::frame) continue;
      const Value value =
          operation.kind == Kind::store && to.is_one_word() ? operand(operation) : unknown_value;
      for (auto word = to.words().begin; word < to.words().end; ++word) add(words_[word], value);
    }
  }

  const Operations& operations_;
  const std::vector<const Effects*>& callees_;
  std::vector<Value> registers_;
  std::vector<Value> words_;
  bool frame_is_unknown_ = false;
  bool is_settled_ = false;
  bool changed_ = false;
};

// Starts from what a caller can see, and follows registers and the frame backwards.
class Needs {
 public:
  Needs(const Operations& operations, const std::vector<const Effects*>& callees)
      : operations_(operations),
        callees_(callees),
        values_(operations, callees),
        makers_(operations.register_count),
        analysis_{{operations.has_loop, false, false, {}, {}},
                  std::vector<bool>(operations.list.size())} {
    for (const bool taken : operations.parameter_address_taken)
      analysis_.effects.parameters.push_back({taken});
  }

  Analysis find() {
    for (std::uint32_t index = 0; index < operations_.list.size(); ++index) note_outcome(index);
    while (!waiting_.empty()) {
      const Operation& operation = operations_.list[waiting_.back()];
      waiting_.pop_back();
      follow(operation);
    }
    Value& result = analysis_.effects.result;
    if (result.base == Base::frame) result = unknown_value;
    return std::move(analysis_);
  }

 private:
  void need(std::uint32_t index) {
    if (!analysis_.needed[index]) waiting_.push_back(index);
    analysis_.needed[index] = true;
  }

  void need_register(Register id) {
    if (!values_.is_defined(id)) return;
    for (const std::uint32_t index : std::exchange(makers_[id], {})) need(index);
  }

  void note_outcome(std::uint32_t index) {
    const Operation& operation = operations_.list[index];
    Effects& effects = analysis_.effects;
    for (const Register id : operation.made) makers_[id].push_back(index);
    if (operation.kind == Kind::control) need(index);
    if (operation.kind == Kind::set_result && values_.operand(operation).base != Base::undefined) {
      effects.result = joined(effects.result, values_.leading_word(operation));
      need(index);
    }
    for (const Reach& to : values_.reaches(operation, true)) {
      if (to.start.base == Base::frame) {
        frame_writers_.emplace_back(index, to.bytes());
        continue;
      }
      if (to.start.base == Base::parameter) {
        widen(effects.parameters[to.start.parameter].writes, to.bytes());
      } else {
        effects.must_run = true;
      }
      need(index);
    }
  }

  void need_memory(const Reach& from) {
    const bool anywhere = from.start.base == Base::unknown;
    analysis_.effects.reads_anywhere |= anywhere;
    if (from.start.base == Base::parameter)
      widen(analysis_.effects.parameters[from.start.parameter].reads, from.bytes());
    if (!anywhere && from.start.base != Base::frame) return;
    std::erase_if(frame_writers_, [&](const auto& writer) {
      const auto& [index, bytes] = writer;
      const bool overlaps =
          anywhere || (bytes.begin < from.bytes().end && from.bytes().begin < bytes.end);
      if (overlaps) need(index);
      return overlaps;
    });
  }

  void follow(const Operation& operation) {
    Effects& effects = analysis_.effects;
    need_register(operation.guard);
    need_register(operation.address);
    for (const Register id : operation.values) need_register(id);
    for (const Reach& from : values_.reaches(operation, false)) need_memory(from);
    effects.computes |= operation.kind == Kind::compute;
    if (operation.kind == Kind::read_parameter)
      effects.parameters[operation.parameter].is_used = true;
    if (operation.kind == Kind::take_result) need(operations_.calls[operation.call].operation);
    if (operation.kind != Kind::call) return;
    const Effects& callee = *callees_[operation.call];
    effects.computes |= callee.computes;
    for (const std::uint32_t index : operations_.calls[operation.call].passes) {
      if (callee.use_of(operations_.list[index].parameter).is_used) need(index);
    }
  }

  const Operations& operations_;
  const std::vector<const Effects*>& callees_;
  const Values values_;
  std::vector<std::vector<std::uint32_t>> makers_;  // By register.
  std::vector<std::pair<std::uint32_t, Extent>> frame_writers_;
  std::vector<std::uint32_t> waiting_;
  Analysis analysis_;
};

}  // namespace

void Effects::assume_it_runs_whole() {
  reads_anywhere = true;
  for (ParameterUse& use : parameters) use.is_used = true;
}

Analysis analyse(const Operations& operations, const std::vector<const Effects*>& callees) {
  return Needs(operations, callees).find();
}

}  // namespace cukiln
