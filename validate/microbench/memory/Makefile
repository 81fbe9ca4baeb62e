NVCC = nvcc -std=c++20 -O2 -arch=sm_90

all: latency l1 l1_sets stores traffic traffic_kernels.cubin

%: %.cu common.cuh
	$(NVCC) -o $@ $<

%.cubin: %.cu common.cuh
	$(NVCC) -cubin -o $@ $<
