cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90)
project(kernels CUDA)
add_library(kernels gelu.cu softmax.cu)
