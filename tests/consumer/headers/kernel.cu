#include <cukiln/expected.hpp>

__global__ void fill(int* p) { *p = 1; }
