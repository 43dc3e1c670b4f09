// A failed call of the driver leaves the runtime's last error alone, in C and C++ files and through tables of functions.
// A failed call of the runtime sets it, also through a table.
// nvcc: parts/driver_tables_c.c parts/driver_tables_cxx.cpp -L/usr/local/cuda/lib64/stubs -lcuda
#include <cstdio>

extern "C" int fail_in_c(int way);
extern "C" int use_runtime_in_c();
int fail_in_cxx(int way), use_runtime_in_cxx();

int main() {
    cudaFree(nullptr);
    for (auto fail : {fail_in_c, fail_in_cxx}) {
        for (int way = 0; way < 3; ++way) {
            printf("%d", fail(way));
            printf(" %d", cudaGetLastError());
            cudaSetDevice(99), fail(way);
            printf(" %d\n", cudaGetLastError());
        }
    }
    for (auto use : {use_runtime_in_c, use_runtime_in_cxx}) {
        printf("%d", use());
        printf(" %d\n", cudaGetLastError());
    }
}
