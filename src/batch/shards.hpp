// Divides a batch among machines, so that jobs that share work stay together.
#pragma once

#include "batch/batch.hpp"

namespace cukiln {

constexpr int most_shards = 1000;

struct ShardChoice {
  std::size_t index = 0;  // From 0.
  std::size_t count = 1;
};

// Reads "I/N", where I counts from 1.
Result<ShardChoice> parse_shard(std::string_view text);

// `count` shards, some perhaps empty, each in the order of `jobs`. They depend only on which jobs
// have the same flags, so checkouts at different paths agree on them.
std::vector<std::vector<BatchJob>> split_into_shards(std::vector<BatchJob> jobs, std::size_t count);

}  // namespace cukiln
