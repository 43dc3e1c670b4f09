cmake_minimum_required(VERSION 3.18)
project(field LANGUAGES C CXX CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 75)

add_library(field SHARED src/total.cu src/scale.cu)
set_target_properties(field PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_include_directories(field PUBLIC include)
target_compile_options(field PRIVATE -Xcompiler=-fopenmp)

add_executable(program src/main.cpp src/points.c)
target_link_libraries(program field CUDA::cudart CUDA::cuda_driver)
