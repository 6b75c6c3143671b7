#include "batch/shards.hpp"

#include <numeric>

#include "base/hash.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

// A letter for each job's shared work; a space for none.
std::vector<BatchJob> jobs_sharing(std::string_view letters, const std::string& salt = "") {
  std::vector<BatchJob> jobs;
  for (const char letter : letters)
    jobs.push_back({.folder = "/",
                    .file = "k.cu",
                    .command = {"nvcc"},
                    .entry = jobs.size() + 1,
                    .shared_work = letter == ' ' ? "" : digest_of(salt + letter).hex()});
  return jobs;
}

Words shards_of(const std::string& letters, std::size_t count) {
  Words texts;
  for (const auto& shard : split_into_shards(jobs_sharing(letters), count)) {
    std::string& text = texts.emplace_back();
    for (const BatchJob& job : shard) text += letters[job.entry - 1];
  }
  return texts;
}

RC_GTEST_PROP(Shards, HoldEachJobOnceWhateverTheKeysAre, ()) {
  const std::string letters = *text_of({"a", "aaaa", "b", "c", "d", " "});
  const auto count = *rc::gen::inRange<std::size_t>(1, 12);
  const auto entries_with = [&](const std::string& salt) {
    std::vector<std::vector<std::size_t>> entries;
    for (const auto& shard : split_into_shards(jobs_sharing(letters, salt), count)) {
      entries.emplace_back();
      for (const BatchJob& job : shard) entries.back().push_back(job.entry);
    }
    return entries;
  };
  const auto shards = entries_with("/one/checkout");
  RC_ASSERT(shards.size() == count && shards == entries_with("/another"));
  std::vector<std::size_t> all;
  for (const auto& shard : shards) all.insert(all.end(), shard.begin(), shard.end());
  std::sort(all.begin(), all.end());
  std::vector<std::size_t> expected(letters.size());
  std::iota(expected.begin(), expected.end(), 1);
  RC_ASSERT(all == expected);
}

TEST(Shards, KeepGroupsWholeUnlessMachinesWouldIdle) {
  EXPECT_EQ(shards_of("abcdabcdabcd", 2), (Words{"acacac", "bdbdbd"}));
  EXPECT_EQ(shards_of("abaaab", 2), (Words{"aaaa", "bb"}));
  EXPECT_EQ(shards_of("abab", 4), (Words{"aa", "bb", "", ""}));
  EXPECT_EQ(shards_of(std::string(24, 'a'), 3), Words(3, "aaaaaaaa"));
  EXPECT_EQ(shards_of(std::string(20, 'a') + "b", 3), (Words{"aaaaaaaaaa", "aaaaaaaaaa", "b"}));
  EXPECT_EQ(shards_of("    ", 2), Words(2, "  "));
}

TEST(BatchResults, Version1IsRead) {
  const std::string line = read_file(FIXTURES "/batch-results-v1.jsonl").value();
  const auto [entry, finished] = read_result_line(line).value();
  EXPECT_EQ(entry, 2);
  EXPECT_EQ(finished.exit.status, 1);
  EXPECT_EQ(finished.messages.err, "k.cu(1): error\n");
  EXPECT_EQ(result_line(jobs_sharing("aa").back(), finished), line);
  // A task may be writing it.
  for (std::size_t size = 0; size + 1 < line.size(); ++size)
    EXPECT_FALSE(read_result_line(line.substr(0, size)));
}

}  // namespace
}  // namespace cukiln
