#include <gtest/gtest.h>

#include <cstdlib>

int main(int count, char** words) {
  // The same cases on every run, unless the caller chooses a seed.
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}
