squares: src/main.cpp src/squares.cu src/squares.h src/warp.cuh
	nvcc -O3 src/main.cpp src/squares.cu -o squares
