NVCC = nvcc

all: gelu.o softmax.o

%.o: %.cu
	+$(NVCC) -c -arch=sm_90 $<
