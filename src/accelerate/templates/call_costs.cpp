#include "accelerate/templates/call_costs.hpp"

#include "base/codec.hpp"

namespace cukiln {

using State = CallCost::State;

Digest CallCosts::key_of(const std::string& family) const {
  return KeyBuilder("call cost").add(snapshot_).add(family).key();
}

CallCost CallCosts::of(const std::string& family) const {
  const std::string bytes = store_.get(key_of(family)).value_or("");
  Decoder decoder(bytes);
  return {decoder.get<State>(), decoder.get<double>(), std::string(decoder.get_text())};
}

void CallCosts::set(const std::string& family, const CallCost& cost) const {
  store_.put(key_of(family),
             Encoder().put(cost.state).put(cost.compile_seconds).put_text(cost.reason).bytes());
}

void CallCosts::suspect(const std::string& family, double compile_seconds) const {
  CallCost cost = of(family);
  if (cost.state == State::cleared && cost.compile_seconds == 0) {
    cost.compile_seconds = compile_seconds;  // It was measured before any whole compile was.
    set(family, cost);
  } else if (cost.state == State::unknown ||
             (cost.state == State::cleared && compile_seconds > 2 * cost.compile_seconds)) {
    set(family, {State::suspect, compile_seconds});
  }
}

void CallCosts::convict(const std::string& family) const {
  if (of(family).state != State::costly) set(family, {State::costly});
}

void CallCosts::clear(const std::string& family, const std::string& reason) const {
  const CallCost cost = of(family);
  if (cost.state != State::costly) set(family, {State::cleared, cost.compile_seconds, reason});
}

}  // namespace cukiln
