#include "common.cuh"

struct Totals { int count; float sum; };
__device__ float total;
__device__ void add_one(float *address) { atomicAdd(address, 1.f); }
__device__ void add_two(float *address) { atomicAdd(address, 2.f); }

__global__ void binned(float *sums) { atomicAdd(&sums[threadIdx.x % 4], 1.f); }  //~ did 1 `atomicAdd`
__global__ void several(Totals *totals, float *sums) {                           //~ did 3 `atomicAdd`
    float *own = sums + threadIdx.x;
    atomicAdd(&totals->sum, atomicAdd(own, 2.f));
    atomicAdd(&totals->count, 1);
    atomicAdd(&total, 1.f);
}
__global__ void by_helper(float *sums) { add_one(sums + 1); }  //~ did 1 `atomicAdd`
template <class T>
__global__ void generic(T *sums) { atomicAdd(sums, T(1)); }  //~ did 1 `atomicAdd`
template <class T>
__global__ void also_integer(T *sums) { atomicAdd(sums, T(1)); }  //~ not other types
__global__ void doubles(double *sums) { atomicAdd(sums, 1.); }
__global__ void in_shared(float *sums) {
    __shared__ float sum;
    sum = 0;
    __syncthreads();
    atomicAdd(&sum, 1.f);
    __syncthreads();
    sums[threadIdx.x] = sum;
}
__global__ void in_managed(float *sums) { atomicAdd(sums, 1.f); }   //~ not managed or pinned
__global__ void in_either(float *sums) { atomicAdd(sums, 1.f); }    //~ not managed or pinned
__global__ void shares_helper(float *sums) { add_two(sums); }       //~ not managed or pinned
__global__ void taints_helper(float *sums) { add_two(sums); }       //~ not managed or pinned
__global__ void mapped(float *sums) { atomicAdd(sums, 1.f); }       //~ not where `view` points
__global__ void indirect(float **sums) { atomicAdd(*sums, 1.f); }   //~ not where `*sums` points

int main(int argc, char **) {
    float *sums = numbers<float>(64), *managed, *pinned, *view, **table;
    double *wide = numbers<double>(1);
    int *counts = numbers<int>(1);
    Totals *totals;
    cudaMalloc((void **)&totals, sizeof(Totals));
    cudaMemset(totals, 0, sizeof(Totals));
    cudaMallocManaged(&managed, sizeof(float));
    cudaHostAlloc(&pinned, sizeof(float), cudaHostAllocMapped);
    cudaHostGetDevicePointer((void **)&view, pinned, 0);
    *managed = *pinned = 0;
    cudaMalloc(&table, sizeof(float *));
    float *copy = managed;
    cudaMemcpy(table, &copy, sizeof(float *), cudaMemcpyHostToDevice);

    binned<<<1, 64>>>(sums);
    several<<<1, 64>>>(totals, sums);
    by_helper<<<1, 64>>>(sums);
    generic<<<1, 64>>>(sums);
    generic<<<1, 64>>>(wide);
    also_integer<<<1, 64>>>(sums);
    also_integer<<<1, 64>>>(counts);
    doubles<<<1, 64>>>(wide);
    fetch(sums, 64);
    in_shared<<<1, 64>>>(sums);
    in_managed<<<1, 64>>>(managed);
    in_either<<<1, 64>>>(argc ? sums : managed);
    shares_helper<<<1, 64>>>(sums);
    taints_helper<<<1, 64>>>(managed);
    mapped<<<1, 64>>>(view);
    indirect<<<1, 64>>>(table);
    fetch(sums, 64);
    fetch(totals, 1);
    return cudaDeviceSynchronize();
}
