# Files that never see each other have to agree on errors, the capability, types and what may overlap.
program: main.o declared.o probe.o kernels.o
	$(CXX) $^ -L$(CUDA_HOME)/lib64 -lcudart -lcuda -fopenmp -ldl -o $@

main.o: main.cpp shared.h
	$(CXX) -std=c++17 -Wall -Wextra -Werror -I$(CUDA_HOME)/include -c $<

probe.o: probe.c bytes.h
	$(CC) -std=c99 -Wall -Wextra -Werror -I$(CUDA_HOME)/include -c $<

kernels.o: kernels.cu shared.h
	nvcc -gencode arch=compute_75,code=compute_75 -DB=2 -Xcompiler -fopenmp -c $<

bytes.h:
	printf 'abc' > bytes.bin
	$(CUDA_HOME)/bin/bin2c --const --static --name bytes --padd 0 bytes.bin > $@
