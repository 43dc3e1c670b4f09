# cmake -S examples/cmake -B build -G Ninja && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.21)
project(sum LANGUAGES NONE)

include(Waveport.cmake)

set(options -I "${CMAKE_CURRENT_SOURCE_DIR}/include" -D COUNT=64)
waveport_compile(hip SOURCES src/main.cu src/steps/sum.cu OPTIONS ${options})

# The ports run on waveport's CPU device, so the test needs no GPU.
enable_testing()
add_test(NAME sum COMMAND "${WAVEPORT}" run ${hip_SOURCES} -I "${CMAKE_CURRENT_BINARY_DIR}/hip/include" -D COUNT=64)
set_tests_properties(sum PROPERTIES PASS_REGULAR_EXPRESSION "^2016")
