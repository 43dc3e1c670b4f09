// nvcc: -rdc=true
// The order of launches from the device: a child's own children end before its next sibling starts, and tail launches come last.
#include <cstdio>

struct Log { int n; char text[200]; };
__global__ void note(Log *log, char c) { log->text[log->n++] = c; }

__global__ void nested(Log *log, char c, int depth) {
    note<<<1, 1, 0, cudaStreamTailLaunch>>>(log, ')');
    log->text[log->n++] = '(';
    note<<<1, 1>>>(log, c);
    if (depth) nested<<<1, 1>>>(log, c + 1, depth - 1);
    note<<<1, 1>>>(log, c - 32);
    note<<<1, 1, 0, cudaStreamTailLaunch>>>(log, '.');
}

__global__ void relax(int *x, int n, int *changed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 1) { x[i] = x[i] % 2 ? 3 * x[i] + 1 : x[i] / 2; *changed = 1; }
}

// The device goes on until nothing changes, which is deeper than launches may nest.
__global__ void iterate(int *x, int n, int *changed, int *rounds) {
    if (!*changed) return;
    *changed = 0;
    ++*rounds;
    relax<<<(n + 31) / 32, 32, 0, cudaStreamTailLaunch>>>(x, n, changed);
    iterate<<<1, 1, 0, cudaStreamTailLaunch>>>(x, n, changed, rounds);
}

int main() {
    Log *log;
    int *x;
    cudaMallocManaged(&log, sizeof *log); cudaMallocManaged(&x, 42 * 4);
    *log = {};
    for (int i = 0; i < 40; i++) x[i] = i;
    x[40] = 1, x[41] = 0;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    nested<<<1, 1, 0, stream>>>(log, 'a', 2);
    note<<<1, 1, 0, stream>>>(log, '!');
    iterate<<<1, 1, 0, stream>>>(x, 40, x + 40, x + 41);
    printf("%d\n", (int)cudaStreamSynchronize(stream));
    printf("%s %d\n", log->text, x[41]);
}
