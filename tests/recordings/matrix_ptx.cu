// mma.sync in every dense form, on registers that are filled directly.
#include "matrix.cuh"

// A thread's operands. Each form takes as many registers as it needs.
union Registers {
    uint32_t r[16];
    float f[16];
    double d[8];
};

#define IN1(c, v) #c(v.c[0])
#define IN2(c, v) IN1(c, v), #c(v.c[1])
#define IN4(c, v) IN2(c, v), #c(v.c[2]), #c(v.c[3])
#define IN8(c, v) IN4(c, v), #c(v.c[4]), #c(v.c[5]), #c(v.c[6]), #c(v.c[7])
#define OUT2(c, v) "=" #c(v.c[0]), "=" #c(v.c[1])
#define OUT4(c, v) OUT2(c, v), "=" #c(v.c[2]), "=" #c(v.c[3])
#define OUT8(c, v) OUT4(c, v), "=" #c(v.c[4]), "=" #c(v.c[5]), "=" #c(v.c[6]), "=" #c(v.c[7])

// The operand lists, by the numbers of registers in D, A, B and C.
#define LIST_2112 "{%0,%1}, {%2}, {%3}, {%4,%5};"
#define LIST_2212 "{%0,%1}, {%2,%3}, {%4}, {%5,%6};"
#define LIST_2422 "{%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%8,%9};"
#define LIST_4214 "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%7,%8,%9,%10};"
#define LIST_4424 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%11,%12,%13};"
#define LIST_4844 "{%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%16,%17,%18,%19};"
#define LIST_4224 "{%0,%1,%2,%3}, {%4,%5}, {%6,%7}, {%8,%9,%10,%11};"
#define LIST_8224 "{%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%9}, {%10,%11}, {%12,%13,%14,%15};"
#define LIST_8228 "{%0,%1,%2,%3,%4,%5,%6,%7}, {%8,%9}, {%10,%11}, {%12,%13,%14,%15,%16,%17,%18,%19};"

#define FORM(name, text, list, outputs, ...)                                                              \
    __global__ void name(Registers *out, const Registers *as, const Registers *bs, const Registers *cs) { \
        const Registers &a = as[threadIdx.x], &b = bs[threadIdx.x], &c = cs[threadIdx.x];                 \
        Registers &d = out[threadIdx.x];                                                                  \
        asm("mma.sync.aligned." text " " list : outputs : __VA_ARGS__);                                   \
    }

FORM(half8, "m16n8k8.row.col.f32.f16.f16.f32", LIST_4214, OUT4(f, d), IN2(r, a), IN1(r, b), IN4(f, c))
FORM(half16, "m16n8k16.row.col.f32.f16.f16.f32", LIST_4424, OUT4(f, d), IN4(r, a), IN2(r, b), IN4(f, c))
FORM(half8_half, "m16n8k8.row.col.f16.f16.f16.f16", LIST_2212, OUT2(r, d), IN2(r, a), IN1(r, b), IN2(r, c))
FORM(half16_half, "m16n8k16.row.col.f16.f16.f16.f16", LIST_2422, OUT2(r, d), IN4(r, a), IN2(r, b), IN2(r, c))
FORM(brain8, "m16n8k8.row.col.f32.bf16.bf16.f32", LIST_4214, OUT4(f, d), IN2(r, a), IN1(r, b), IN4(f, c))
FORM(brain16, "m16n8k16.row.col.f32.bf16.bf16.f32", LIST_4424, OUT4(r, d), IN4(r, a), IN2(r, b), IN4(r, c))
FORM(tensor4, "m16n8k4.row.col.f32.tf32.tf32.f32", LIST_4214, OUT4(f, d), IN2(r, a), IN1(r, b), IN4(f, c))
FORM(tensor8, "m16n8k8.row.col.f32.tf32.tf32.f32", LIST_4424, OUT4(f, d), IN4(r, a), IN2(r, b), IN4(f, c))
FORM(double_small, "m8n8k4.row.col.f64.f64.f64.f64", LIST_2112, OUT2(d, d), IN1(d, a), IN1(d, b), IN2(d, c))
FORM(doubles4, "m16n8k4.row.col.f64.f64.f64.f64", LIST_4214, OUT4(d, d), IN2(d, a), IN1(d, b), IN4(d, c))
FORM(doubles8, "m16n8k8.row.col.f64.f64.f64.f64", LIST_4424, OUT4(d, d), IN4(d, a), IN2(d, b), IN4(d, c))
FORM(doubles16, "m16n8k16.row.col.f64.f64.f64.f64", LIST_4844, OUT4(d, d), IN8(d, a), IN4(d, b), IN4(d, c))
FORM(bytes_small, "m8n8k16.row.col.s32.s8.u8.s32", LIST_2112, OUT2(r, d), IN1(r, a), IN1(r, b), IN2(r, c))
FORM(bytes16, "m16n8k16.row.col.s32.u8.s8.s32", LIST_4214, OUT4(r, d), IN2(r, a), IN1(r, b), IN4(r, c))
FORM(bytes32, "m16n8k32.row.col.s32.s8.s8.s32", LIST_4424, OUT4(r, d), IN4(r, a), IN2(r, b), IN4(r, c))
FORM(unsigned32, "m16n8k32.row.col.s32.u8.u8.s32", LIST_4424, OUT4(r, d), IN4(r, a), IN2(r, b), IN4(r, c))
FORM(clamped_small, "m8n8k16.row.col.satfinite.s32.u8.u8.s32", LIST_2112, OUT2(r, d), IN1(r, a), IN1(r, b), IN2(r, c))
FORM(clamped32, "m16n8k32.row.col.satfinite.s32.s8.s8.s32", LIST_4424, OUT4(r, d), IN4(r, a), IN2(r, b), IN4(r, c))
FORM(fp8_32, "m16n8k32.row.col.f32.e4m3.e4m3.f32", LIST_4424, OUT4(f, d), IN4(r, a), IN2(r, b), IN4(f, c))
FORM(fp8_mixed, "m16n8k32.row.col.f32.e5m2.e4m3.f32", LIST_4424, OUT4(f, d), IN4(r, a), IN2(r, b), IN4(f, c))
FORM(fp8_16, "m16n8k16.row.col.f32.e4m3.e5m2.f32", LIST_4214, OUT4(f, d), IN2(r, a), IN1(r, b), IN4(f, c))
FORM(fp8_half, "m16n8k32.row.col.f16.e4m3.e4m3.f16", LIST_2422, OUT2(r, d), IN4(r, a), IN2(r, b), IN2(r, c))
FORM(quads_rc, "m8n8k4.row.col.f32.f16.f16.f32", LIST_8228, OUT8(f, d), IN2(r, a), IN2(r, b), IN8(f, c))
FORM(quads_cr, "m8n8k4.col.row.f16.f16.f16.f16", LIST_4224, OUT4(r, d), IN2(r, a), IN2(r, b), IN4(r, c))
FORM(quads_rr, "m8n8k4.row.row.f32.f16.f16.f16", LIST_8224, OUT8(f, d), IN2(r, a), IN2(r, b), IN4(r, c))

typedef void Kernel(Registers *, const Registers *, const Registers *, const Registers *);

struct Form {
    const char *name;
    Kernel *kernel;
    Format d, a, b, c;
    int depth;
};
#define CASE(name, ...) {#name, name, __VA_ARGS__}
const Form FORMS[] = {
    CASE(half8, F32, F16, F16, F32, 8),          CASE(half16, F32, F16, F16, F32, 16),
    CASE(half8_half, F16, F16, F16, F16, 8),     CASE(half16_half, F16, F16, F16, F16, 16),
    CASE(brain8, F32, BF16, BF16, F32, 8),       CASE(brain16, F32, BF16, BF16, F32, 16),
    CASE(tensor4, F32, TF32, TF32, F32, 4),      CASE(tensor8, F32, TF32, TF32, F32, 8),
    CASE(double_small, F64, F64, F64, F64, 4),   CASE(doubles4, F64, F64, F64, F64, 4),
    CASE(doubles8, F64, F64, F64, F64, 8),        CASE(doubles16, F64, F64, F64, F64, 16),
    CASE(bytes_small, S32, BYTE, BYTE, S32, 16), CASE(bytes16, S32, BYTE, BYTE, S32, 16),
    CASE(bytes32, S32, BYTE, BYTE, S32, 32),     CASE(unsigned32, S32, BYTE, BYTE, S32, 32),
    CASE(clamped_small, S32, BYTE, BYTE, S32, 16), CASE(clamped32, S32, BYTE, BYTE, S32, 32),
    CASE(fp8_32, F32, E4M3, E4M3, F32, 32),      CASE(fp8_mixed, F32, E5M2, E4M3, F32, 32),
    CASE(fp8_16, F32, E4M3, E5M2, F32, 16),      CASE(fp8_half, F16, E4M3, E4M3, F16, 32),
    CASE(quads_rc, F32, F16, F16, F32, 4),       CASE(quads_cr, F16, F16, F16, F16, 4),
    CASE(quads_rr, F32, F16, F16, F16, 4),
};

constexpr size_t SIZE = THREADS * sizeof(Registers);

const Registers *run(const Form &form, Data left, Data right, Data sums) {
    static Registers *const all = managed<Registers>(4 * THREADS);
    Registers *d = all, *a = all + THREADS, *b = a + THREADS, *c = b + THREADS;
    Random random = {uint64_t(form.depth * 100 + form.a * 10 + left)};
    fill(d, SIZE, form.d, ZERO, random);
    fill(a, SIZE, form.a, left, random);
    fill(b, SIZE, form.b, right, random);
    fill(c, SIZE, form.c, sums, random);
    form.kernel<<<1, THREADS>>>(d, a, b, c);
    cudaDeviceSynchronize();
#ifdef DUMP
    char name[99];
    sprintf(name, "%s.%d%d%d.bin", form.name, left, right, sums);
    FILE *file = fopen(name, "wb");
    fwrite(all, SIZE, 4, file), fclose(file);
#endif
    return d;
}

int main() {
    for (const Form &form : FORMS) {
        const Data cases[][3] = {{EXACT, EXACT, EXACT},    {SPECIAL, SPECIAL, SPECIAL}, {SUBNORMAL, LARGE, ZERO},
                                 {LARGE, SUBNORMAL, ZERO}, {ZERO, EXACT, SUBNORMAL}};
        for (auto &data : cases) printf("%08x ", digest(run(form, data[0], data[1], data[2]), SIZE, form.d));
        printf("# %s\n", form.name);

        const Registers *d = run(form, ROUNDED, ROUNDED, ROUNDED);
        if (form.d == F64 || form.d == S32) {
            printf("%08x # %s, random\n", digest(d, SIZE, form.d), form.name);
            continue;
        }
        // The bound of docs/matrix.md, with the magnitudes' sum at what these data give on average.
        const double magnitudes = 0.35 + form.depth * 0.125;
        printf("near 0 %g", magnitudes * (form.d == F16 ? ldexp(1, -9) : ldexp(form.depth + 2, -22)));
        for (int thread = 0; thread < THREADS; thread += 3) printf(" %.9g", value_at(d + thread, thread % 4, form.d));
        printf(" # %s, random\n", form.name);
    }
    return cudaGetLastError() != cudaSuccess;
}
