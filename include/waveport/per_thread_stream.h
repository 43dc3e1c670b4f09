// For a file that nvcc compiles with --default-stream per-thread. Only a flag changes the stream of a launch.
#pragma once

#ifndef HIP_API_PER_THREAD_DEFAULT_STREAM
#error "this file needs -fgpu-default-stream=per-thread"
#endif
