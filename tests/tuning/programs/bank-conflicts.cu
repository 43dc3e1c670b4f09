#include "common.cuh"

#ifndef TILE
#define TILE 32
#endif
#define X threadIdx.x
#define Y threadIdx.y
#define OWN data[Y * blockDim.x + X]
#define TRANSPOSE tile[Y][X] = OWN; __syncthreads(); OWN = tile[X][Y]

__global__ void plain(float *data) { __shared__ float tile[32][32]; TRANSPOSE; }       //~ did 1 more
__global__ void tuned(float *data) { __shared__ float tile[TILE][TILE]; TRANSPOSE; }   //~ did 1 more
__global__ void shifted(float *data) { __shared__ float tile[32][1 << 5]; TRANSPOSE; } //~ did 1 more
__global__ void narrow(float *data) { __shared__ short tile[32][32]; TRANSPOSE; }      //~ did 2 more
template <class T, int N>
__global__ void generic(T *data) { __shared__ T tile[N][N]; TRANSPOSE; }  //~ did 1 more
__global__ void looped(float *data, int n) {                              //~ did 1 more
    __shared__ float tile[32][32];
    const int x = threadIdx.x, y = threadIdx.y;
    for (int j = 0; j < 32; j += 8) tile[y + j][x] = data[(y + j) * 32 + x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        if (blockIdx.x * 32 + x < n) data[(y + j) * 32 + x] = tile[x][y + j];
}
__global__ void guarded(float *data) {  //~ did 1 more
    __shared__ float tile[32][32];
    TRANSPOSE;
    if (Y > 0) OWN += tile[X][Y - 1];
    if (Y == 31) return;
    OWN += tile[X][Y + 1];
}
__global__ void queried(float *data) { __shared__ float tile[32][32]; TRANSPOSE; }  //~ did 1 more
__global__ void queried_loops(float *data) {                                        //~ did 1 more
    __shared__ float tile[32][32];
    for (int j = 0; j < 32; j += 8) tile[Y + j][X] = data[(Y + j) * 32 + X];
    __syncthreads();
    for (int j = 0; j < 32; j += 8) data[(Y + j) * 32 + X] = tile[X][Y + j];
}

__global__ void padded(float *data) { __shared__ float tile[32][33]; TRANSPOSE; }
__global__ void by_rows(float *data) { __shared__ float tile[32][32]; tile[Y][X] = OWN; __syncthreads(); OWN = tile[Y][31 - X]; }
__global__ void flat(float *data) { __shared__ float tile[1024]; tile[Y * 32 + X] = OWN; __syncthreads(); OWN = tile[X * 32 + Y]; }  //~ not no rows
__global__ void measured(float *data) { __shared__ float tile[32][32]; TRANSPOSE + sizeof(tile); }               //~ not layout
__global__ void flattened(float *data) { __shared__ float tile[32][32]; TRANSPOSE + (&tile[0][0])[Y * 32]; }     //~ not layout
__global__ void row_pointer(float *data) { __shared__ float tile[32][32]; TRANSPOSE + *(tile[0] + 40); }         //~ not layout
__global__ void vector_cast(float *data) { __shared__ float tile[32][32]; TRANSPOSE + ((float4 &)tile[Y][0]).y; }  //~ not layout
__global__ void past_row(float *data) { __shared__ float tile[32][32]; TRANSPOSE + tile[0][Y + 1]; }             //~ not `tile[0][Y + 1]` may run past
__global__ void by_argument(float *data, int k) { __shared__ float tile[32][32]; TRANSPOSE + tile[0][k]; }       //~ not `tile[0][k]` may run past
__global__ void any_block(float *data) { __shared__ float tile[32][32]; TRANSPOSE; }                             //~ not shape of its blocks
__global__ void overruns(float *data) {  //~ not a launch that is not known
    __shared__ int tile[32][32];
    tile[Y][X] = OWN;
    __syncthreads();
    if (X < 32) OWN = tile[X][Y];
}
__global__ void overruns_by_argument(float *data, int n) {  //~ not a launch that is not known
    __shared__ int tile[32][32];
    tile[Y][X] = OWN;
    __syncthreads();
    const int next_row = tile[1][0];
    if (X < n) OWN = tile[X][Y];
    OWN += next_row;
}
__global__ void no_room(float *data) { __shared__ float tile[32][32]; TRANSPOSE; }                               //~ not more shared memory

int main(int argc, char **) {
    float *data = numbers<float>(1024);
    const dim3 block(32, 32);
    plain<<<1, block>>>(data);
    tuned<<<1, dim3(TILE, TILE)>>>(data);
    shifted<<<1, block>>>(data);
    narrow<<<1, block>>>(data);
    generic<float, 8><<<1, dim3(8, 8)>>>(data);
    generic<float, 32><<<1, block>>>(data);
    looped<<<1, dim3(32, 8)>>>(data, 30);
    guarded<<<1, block>>>(data);
    cudaFuncSetCacheConfig(queried, cudaFuncCachePreferShared);
    queried<<<1, block>>>(data);
    cudaFuncSetCacheConfig(overruns, cudaFuncCachePreferShared);
    overruns<<<1, block>>>(data);
    overruns_by_argument<<<1, block>>>(data, 32);
    auto *by_pointer = overruns_by_argument;
    by_pointer<<<1, dim3(40, 1)>>>(data, 0);
    cudaFuncSetCacheConfig(queried_loops, cudaFuncCachePreferShared);
    queried_loops<<<1, dim3(32, 8)>>>(data);
    padded<<<1, block>>>(data);
    by_rows<<<1, block>>>(data);
    flat<<<1, block>>>(data);
    measured<<<1, block>>>(data);
    flattened<<<1, block>>>(data);
    row_pointer<<<1, block>>>(data);
    vector_cast<<<1, block>>>(data);
    past_row<<<1, block>>>(data);
    by_argument<<<1, block>>>(data, 40);
    any_block<<<1, dim3(31 + argc, 32)>>>(data);
    cudaFuncSetAttribute(no_room, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 * 1024);
    no_room<<<1, block, 60 * 1024>>>(data);
    fetch(data, 1024);
    return cudaGetLastError();
}
