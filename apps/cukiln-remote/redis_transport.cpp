// GET and SET of cukiln:<name>, on Valkey or Redis.
#include <hiredis/hiredis.h>

#include "transports.hpp"

namespace cukiln {
namespace {

constexpr int default_redis_port = 6379;

// Only the error's code is used, since the rest may repeat the command and its password.
tl::unexpected<Error> redis_refusal(std::string_view command, std::string_view error) {
  const std::string_view code = error.substr(0, error.find(' '));
  const char* cause = "";
  if (command == "AUTH" || code == "NOAUTH") cause = "; check the credentials";
  if (code == "OOM") cause = "; the server is full, so give it `maxmemory-policy allkeys-lru`";
  if (command == "SET" && is_one_of(code, {"READONLY", "NOPERM"}))
    cause = "; let this user write, or set CUKILN_REMOTE_READ_ONLY=1";
  if (command == "SELECT") cause = "; use database 0, or let this user run SELECT";
  if (is_one_of(code, {"MOVED", "ASK"})) cause = "; cluster mode is not supported";
  return fail("{} was refused{}", command, cause);
}

class RedisTransport final : public Transport {
 public:
  explicit RedisTransport(RemoteSettings settings) : settings_(std::move(settings)) {}

  Result<std::optional<std::string>> get(const std::string& name) override {
    TRY(connect());
    return send({"GET", "cukiln:" + name});
  }

  Result<> put(const std::string& name, const std::string& bytes) override {
    TRY(connect());
    TRY(send({"SET", "cukiln:" + name, bytes}));
    return {};
  }

 private:
  Result<> connect() {
    if (context_) return {};
    std::string host = settings_.host;
    int port = default_redis_port;
    if (const std::size_t colon = host.rfind(':');
        colon != std::string::npos && !host.ends_with(']')) {
      port = parse_number<int>(host.substr(colon + 1)).value_or(0);
      host.resize(colon);
    }
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    context_.reset(redisConnect(host.c_str(), port));
    if (!context_ || context_->err != 0)
      return fail("cannot connect: {}", context_ ? context_->errstr : "out of memory");
    const std::string& password = settings_.token.empty() ? settings_.password : settings_.token;
    if (!password.empty())
      TRY(settings_.user.empty() ? send({"AUTH", password})
                                 : send({"AUTH", settings_.user, password}));
    // A connection starts in database 0, and the user may lack the right to choose one.
    if (settings_.path.find_first_not_of("/0") != std::string::npos)
      TRY(send({"SELECT", settings_.path.substr(1)}));
    return {};
  }

  Result<std::optional<std::string>> send(std::initializer_list<std::string_view> words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(
        static_cast<redisReply*>(redisCommandArgv(context_.get(), static_cast<int>(words.size()),
                                                  starts.data(), sizes.data())),
        freeReplyObject);
    if (!reply)
      return fail("{}", context_->err == REDIS_ERR_PROTOCOL ? "it is not a Valkey or Redis server"
                                                            : "the connection broke");
    if (reply->type == REDIS_REPLY_NIL) return std::nullopt;
    std::string text = reply->str != nullptr ? std::string(reply->str, reply->len) : "";
    if (reply->type == REDIS_REPLY_ERROR) return redis_refusal(*words.begin(), text);
    return text;
  }

  RemoteSettings settings_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_{nullptr, redisFree};
};

}  // namespace

std::shared_ptr<Transport> make_redis_transport(const RemoteSettings& settings) {
  return std::make_shared<RedisTransport>(settings);
}

}  // namespace cukiln
