//! `waveport serve`, and the pages in a browser. Each test starts a server of its own, on a free port.

mod browser;
mod chromium;
#[path = "../common/mod.rs"]
mod common;
mod kept_work;
mod refusals;
mod routes;
mod server;

/// A whole program whose text would end a script block, and run one, if it were ever read as markup.
const PROGRAM: &str = r#"// </script><script>window.injected = 1</script><img src=x onerror="window.injected = 1"><!--
#include <cstdio>
__global__ void sums(int *out) {
    int value = threadIdx.x;
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = value;
}
int main() {
    int *out, host[2];
    cudaMalloc(&out, sizeof host);
    sums<<<1, 64>>>(out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    printf("</script> %d %d\n", host[0], host[1]);
}
"#;

const KERNEL: &str = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n";

/// Waits for what happens in another process. The patience is no measure of speed.
#[track_caller]
fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    for _ in 0..2400 {
        if let Some(value) = found() {
            return value;
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    panic!("waited in vain until {what}");
}
