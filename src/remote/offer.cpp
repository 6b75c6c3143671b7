#include "remote/offer.hpp"

#include "remote/survey.hpp"

namespace cukiln {

Result<std::vector<Condition>> complete_offer(Offer& offer, const Machine& machine) {
  const Dependencies dependencies = Dependencies::decode(offer.dependencies).value();
  std::vector<Condition> conditions = TRY(make_conditions(dependencies, machine));
  const auto& stages = offer.carried.stages;
  if (std::any_of(stages.begin(), stages.end(), [](const CarriedStage& stage) {
        return !stage.out.empty() || !stage.err.empty();
      }))
    conditions.push_back({Condition::Kind::terminal, "", machine.to_terminal ? "yes" : ""});
  Pins pins(machine.roots.paths(), offer.pins);
  TRY(survey_outputs(offer.carried, offer.knows_current_folder, pins));
  add_header_names(system_headers(offer.carried), machine.roots, conditions);
  TRY(pin_spelled_roots(dependencies, machine, offer.surveyed_sources, pins));
  offer.pins = pins.list();
  return conditions;
}

Result<> check_pins(const std::vector<Pin>& pins, const Words& roots) {
  for (const Pin& pin : pins) {
    if (pin.root >= roots.size() || roots[pin.root] != pin.path)
      return fail("its result is tied to {}, since {}", pin.path, pin.reason);
  }
  return {};
}

}  // namespace cukiln
