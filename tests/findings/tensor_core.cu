template <int Groups> __device__ void wait_for() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Groups)); }
template <int Unused> __device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;"); }

__global__ void kernel() { wait_for<0>(); }
