// What a profile's page opens on: the fixes, the compiles or stages in lanes, and the tables that
// matter most.
#include <set>

#include "report/answer.hpp"
#include "report/page.hpp"

namespace cukiln {
namespace {

// Each has its name, start, length and lane, and whether it is on the critical path.
Json lanes_of(const Profile& profile) {
  std::set<std::pair<std::string_view, Nanoseconds>> critical;
  for (const PathStep& step : critical_path(profile)) critical.emplace(step.name, step.start);
  Json boxes = Json::array();
  Lanes lanes;
  std::vector<PathStep> steps = steps_of(profile);
  std::stable_sort(steps.begin(), steps.end(),
                   [](const PathStep& a, const PathStep& b) { return a.start < b.start; });
  for (const auto& [name, start, duration] : steps) {
    boxes.push_back({name, start, duration, lanes.place(start, start + duration),
                     critical.contains({name, start})});
  }
  return boxes;
}

}  // namespace

std::string profile_page(const Profile& profile) {
  const Views views(profile);
  const ProfileAnswer answer = answer_of(profile, views);
  PageContent content{profile.title, answer.opening, {}, profile.timeline, views.all()};
  if (!profile.is_live && answer.fixes.empty() && steps_of(profile).empty()) {
    content.remarks = answer.remarks;
    return to_page(content);
  }
  Json& overview = content.overview = {{"accounting", answer.accounting},
                                       {"remarks", answer.remarks},
                                       {"fixes", Json::array()},
                                       {"tables", Json::array()},
                                       {"isBuild", compiles_of(profile.timeline).size() > 1},
                                       {"lanes", lanes_of(profile)}};
  for (const auto& [saving, share, where, text, code] : answer.fixes) {
    overview["fixes"].push_back(
        {{"saving", saving}, {"share", share}, {"where", where}, {"text", text}, {"code", code}});
  }
  for (const View& view : views.all()) {
    if (is_usual(view, views)) overview["tables"].push_back(view.key);
  }
  return to_page(content);
}

}  // namespace cukiln
