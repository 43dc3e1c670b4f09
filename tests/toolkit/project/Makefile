NVCC = $(CUDA_HOME)/bin/nvcc
NVCCFLAGS = -arch=sm_75 -Iinclude -Xcompiler -fopenmp,-Wall
CPPFLAGS = -Iinclude -I$(CUDA_HOME)/include

program: main.o points.o libfield.a device.o
	$(CXX) main.o points.o device.o -L. -lfield -L$(CUDA_HOME)/lib64 -lcudart -fopenmp -o $@

device.o: libfield.a
	$(NVCC) -arch=sm_75 -dlink -L. -lfield $< -o $@

libfield.a: total.o scale.o
	$(NVCC) -lib $^ -o $@

%.o: src/%.cu
	$(NVCC) $(NVCCFLAGS) -MMD -MP -dc $<

main.o: src/main.cpp
	$(CXX) $(CPPFLAGS) -Wall -Wextra -Werror -c $<

points.o: src/points.c
	$(NVCC) -Iinclude -Xcompiler -std=c11,-pedantic,-Wall,-Wextra,-Werror -c $<

-include total.d scale.d
