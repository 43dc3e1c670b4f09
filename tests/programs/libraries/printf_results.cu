// On the device, printf returns the number of arguments that its format takes.
#include <cstdio>

#define LOG(...) printf(__VA_ARGS__)

__host__ __device__ int greet() { return printf("%s, %5.1f\n", "hello", 2.5); }

__global__ void count(const char *missing) {
    const char *formats[] = {"%d\n", "%d %d\n"};
    int next = 0;
    const int plain = printf("plain\n"), starred = printf("%*d%%\n", 3, 4), spare = LOG("%d\n", 1, 2);
    const int chosen = printf(formats[++next], 5, 6), none = printf(missing), greeted = greet();
    printf("%d %d %d %d %d %d %d\n", plain, starred, spare, chosen, next, none, greeted);
    std::printf("%d\n", ::std::printf("%s\n", "qualified"));
    using std::printf;
    printf("declared\n");
}

int main() {
    count<<<1, 1>>>(nullptr);
    cudaDeviceSynchronize();
    printf("%d\n", greet());
}
