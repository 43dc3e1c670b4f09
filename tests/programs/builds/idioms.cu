// Plain loops and expressions that the optimiser turns into intrinsics.
#include <cstdio>
#include <cstring>
#include <cuda_fp16.h>

const int N = 16, RESULTS = 64;
struct Inputs { float f[N]; double d[N]; int i[N]; short s[N]; unsigned char b[N]; long long l[N]; };
#define FOLD(T, start, field, step) [&] { T r = start; _Pragma("unroll") for (int k = 0; k < N; ++k) { T x = in.field[k]; r = step; } return r; }()
#define EACH(T, field, value) [&] { T r[N]; _Pragma("unroll") for (int k = 0; k < N; ++k) { T x = in.field[k], y = in.field[(k + N / 2) % N]; r[k] = value; } memcpy(scratch, r, sizeof r); return (double)r[threadIdx.x % N]; }()

__global__ void idioms(double *results, const Inputs *inputs, char *spare) {
  const Inputs &in = inputs[threadIdx.x];
  char *scratch = spare + threadIdx.x * 128;
  double *out = results + threadIdx.x * RESULTS;
  *out++ = FOLD(float, -1e30f, f, fmaxf(r, x));
  *out++ = FOLD(float, 1e30f, f, fminf(r, x));
  *out++ = FOLD(double, -1e30, d, fmax(r, x));
  *out++ = FOLD(short, -32768, s, x > r ? x : r);
  *out++ = FOLD(short, 32767, s, x < r ? x : r);
  *out++ = FOLD(unsigned short, 0, s, x > r ? x : r);
  *out++ = FOLD(unsigned short, 65535, s, x < r ? x : r);
  *out++ = FOLD(short, 0, s, r + x);
  *out++ = FOLD(short, 1, s, r * (x | 1));
  *out++ = FOLD(unsigned char, 0, b, r ^ x);
  *out++ = FOLD(unsigned char, 0, b, r | (x & 0x55));
  *out++ = FOLD(unsigned char, 255, b, r & (x | 0x33));
  *out++ = FOLD(int, 0, i, r + (x > 0));
  *out++ = __half2float(FOLD(__half, -1000.f, f, __hmax(r, x)));
  *out++ = __half2float(FOLD(__half, 1000.f, f, __hmin_nan(r, x)));
  *out++ = EACH(short, s, max(-32768, min(32767, x + y)));
  *out++ = EACH(short, s, max(-32768, min(32767, x - y)));
  *out++ = EACH(unsigned char, b, min(255, x + y));
  *out++ = EACH(unsigned char, b, x > y ? x - y : 0);
  *out++ = EACH(unsigned char, b, (x + y + 1) / 2);
  *out++ = EACH(unsigned char, b, x << 3 | x >> 5);
  *out++ = EACH(unsigned short, s, x << 8 | x >> 8);
  *out++ = EACH(short, s, x < 0 ? -x : x);
  *out++ = EACH(int, i, (x > y) - (x < y));
  *out++ = EACH(unsigned, i, x < y ? -1 : x != y);
  *out++ = EACH(unsigned, i, x + y < x ? ~0u : x + y);
  *out++ = EACH(unsigned, i, y && x * y / y != x);
  *out++ = EACH(int, i, (long long)x + y != (int)((unsigned)x + y));
  *out++ = EACH(unsigned, i, x << (y & 31) | x >> (-y & 31));
  *out++ = EACH(unsigned, i, x >> 24 | (x >> 8 & 0xff00) | (x << 8 & 0xff0000) | x << 24);
  *out++ = EACH(unsigned, i, (x & (x - 1)) == 0);
  *out++ = EACH(unsigned long long, l, (unsigned __int128)x * y >> 100);
  *out++ = EACH(unsigned long long, l, ((unsigned __int128)x << 40) / (y | 1) % 1000);
  *out++ = EACH(long long, l, (long long)(((__int128)x * y < 0 ? -((__int128)x * y) : (__int128)x * y) >> 96));
  *out++ = EACH(long long, l, (long long)(float)((__int128)x * 4096 / (1LL << 60)));
  *out++ = EACH(float, f, x < 0 ? -fabsf(y) : fabsf(y));
  *out++ = EACH(float, f, fminf(fmaxf(x, 0.f), 1.f));
  *out++ = EACH(float, f, roundf(x) + nearbyintf(y) + truncf(x) + ceilf(y));
  *out++ = EACH(float, f, lroundf(x) + llrintf(y));
  *out++ = EACH(float, f, fmodf(x, 3.f) + remainderf(y, 2.f));
  *out++ = EACH(float, f, ldexpf(x, (int)y % 4) + ilogbf(x + 0.125f));
  *out++ = EACH(float, f, (int)fmaxf(-128.f, fminf(127.f, x * 9)));
  *out++ = EACH(float, f, isnan(x / y) + 2 * isinf(x / y) + 4 * (bool)signbit(x));
  *out++ = EACH(double, d, modf(x, &y) + y * 2);
  *out++ = EACH(float, f, rintf(64 * __builtin_sinf(x / 8) * __builtin_cosf(x / 8)));
  *out++ = EACH(float, f, rintf(powf(fabsf(x), 2.f) + exp10f((int)y % 3) + log10f(100.f + x)));
  unsigned bits = in.i[0], count = 0, reversed = 0, length = 0;
  for (unsigned v = bits; v; v &= v - 1) ++count;
  for (unsigned v = bits; v; v >>= 1) ++length;
  for (int k = 0; k < 32; ++k) reversed |= (bits >> k & 1) << (31 - k);
  *out++ = count + 100 * length;
  *out++ = reversed;
  int *cells = reinterpret_cast<int *>(scratch), n = 3 + threadIdx.x % 9;
  for (int k = 0; k < n; ++k) cells[k] = 0x01020304;
  cells[2] = 5;
  for (int k = n; k > 0; --k) cells[k] = cells[k - 1];
  *out++ = cells[3] + cells[n];
}

int main() {
  Inputs *inputs;
  double *results;
  char *spare;
  cudaMallocManaged(&inputs, 32 * sizeof(Inputs)), cudaMallocManaged(&results, 32 * RESULTS * sizeof(double)), cudaMalloc(&spare, 32 * 128);
  unsigned long long state = 1;
  for (int t = 0; t < 32; ++t)
    for (int k = 0; k < N; ++k) {
      state = state * 6364136223846793005ULL + 1442695040888963407ULL;
      Inputs &in = inputs[t];
      in.l[k] = state, in.i[k] = state >> 32, in.s[k] = state >> 40, in.b[k] = state >> 28;
      in.d[k] = in.f[k] = in.s[k] / 256 / 4.f;
    }
  idioms<<<1, 32>>>(results, inputs, spare);
  cudaDeviceSynchronize();
  for (int r = 0; r < 49; ++r) {
    double sum = 0;
    for (int t = 0; t < 32; ++t) sum += results[t * RESULTS + r] * (t + 1);
    printf("%d %.17g\n", r, sum);
  }
}
