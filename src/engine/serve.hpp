// The one path of every compile: look up, run, publish, log, and fall back to the real compiler.
#pragma once

#include "engine/workspace.hpp"
#include "plan/plan.hpp"

namespace cukiln {

struct Request {
  std::string program;  // The real compiler.
  Words arguments;
  Environment environment;
};

// How one compiler's command line is read and carried out. It lives for one request.
class Tool {
 public:
  virtual ~Tool() = default;
  // Names the request. The result under it holds while its recorded dependencies do.
  virtual Result<Digest> key() = 0;
  // After a miss: declines what is left to the real compiler.
  virtual Result<> check() { return {}; }
  // What the workspace has found it to depend on is added to the result.
  virtual Result<Products> make(Workspace& workspace) = 0;
  // Puts the files where the user wants them.
  virtual Result<> deliver(Products& products);

  // Why the store had nothing under the key.
  virtual std::string explain_new_command(const Store& store);
  // The files that `cukiln explain` knows it by.
  virtual Words sources() { return {}; }
  [[nodiscard]] virtual bool stores_result() const { return true; }
};

enum class Outcome : std::uint8_t { hit, compiled, passthrough };

struct Report {
  Outcome outcome = Outcome::passthrough;
  std::optional<Error> cause{};  // Why it missed, or why it is left to the real compiler.
  Account account{};
  Products products{};
  Result<Exit> exit{};
};

struct Events {
  std::function<void(const Messages&)> say{};
  // Runs the real compiler, for that cause. Without it, a passthrough is left undone and unlogged.
  std::function<Result<Exit>(const Error& cause)> fall_back{};
};

// Every failure but the compiler's own rejection of the source is a passthrough.
Report serve(Tool& tool, const Request& request, const Settings& settings,
             const Cancellation& cancellation, const Events& events = {});

// For a result that is no command's, and so has no files to deliver, no log and nothing to fall
// back to. With no store, it is made each time.
Result<Products> serve_value(const Digest& key, const Environment& environment,
                             const Settings& settings, const Cancellation& cancellation,
                             const std::function<Result<Products>(Workspace&)>& make);

// For a tool whose key is its whole command line.
KeyBuilder request_key(const Request& request, const Settings& settings);

Result<> publish_outputs(const std::vector<ProducedFile>& files);

}  // namespace cukiln
