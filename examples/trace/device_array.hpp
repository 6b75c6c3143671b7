// What the examples need of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
    check(cudaMalloc(&data_, size_ * sizeof(T)));
    check(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

// C = A times the transpose of B, all square and by rows. Small whole numbers make it exact.
template <class Input>
struct Product {
  explicit Product(int side)
      : size(side), a(numbers(1)), b(numbers(2)), c(std::vector<float>(side * side, 0.5F)) {}

  bool is_right() const {
    const auto left = a.read();
    const auto right = b.read();
    const auto result = c.read();
    for (int at = 0; at < size * size; at += 4099) {
      float sum = 0;
      for (int k = 0; k < size; ++k)
        sum += static_cast<float>(left[at / size * size + k]) *
               static_cast<float>(right[at % size * size + k]);
      if (result[at] != sum) return false;
    }
    return true;
  }

  std::vector<Input> numbers(unsigned seed) const {
    std::minstd_rand random(seed);
    std::vector<Input> values(size * size);
    for (Input& value : values) value = static_cast<Input>(static_cast<float>(random() % 7) - 3);
    return values;
  }

  int size;
  DeviceArray<Input> a;
  DeviceArray<Input> b;
  DeviceArray<float> c;
};
