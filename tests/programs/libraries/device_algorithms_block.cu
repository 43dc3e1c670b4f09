// The kernel of device_algorithms.cu. Beside the libraries' many kernels, it would take several times as long to compile.
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

__global__ void sort_and_scan(int *keys, int *scanned) {
    using Sort = cub::BlockRadixSort<int, 96, 2>;
    using Scan = cub::BlockScan<int, 96>;
    __shared__ Sort::TempStorage for_sort;
    __shared__ Scan::TempStorage for_scan;
    int *own = keys + 2 * threadIdx.x, items[] = {own[0], own[1]}, total, one;
    Sort(for_sort).Sort(items, 24, 32);
    own[0] = items[0], own[1] = items[1];
    items[0] &= 255, items[1] &= 255;
    Scan(for_scan).ExclusiveScan(items[0], one, cub::Sum(), total);
    __syncthreads();
    Scan(for_scan).ExclusiveScan(items, items, cub::Sum());
    scanned[2 * threadIdx.x] = items[0] + one, scanned[2 * threadIdx.x + 1] = items[1] + total;
}

void sort_and_scan_in_a_block(int *keys, int *scanned) { sort_and_scan<<<1, 96>>>(keys, scanned); }
