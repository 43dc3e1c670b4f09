/* HIP's bfloat16 needs its own compiler. These types have its names and layout, and so link with CUDA files. */
#ifdef __cplusplus
extern "C++" {
struct __hip_bfloat16_raw {
    unsigned short x;
};

struct __hip_bfloat16 {
    __hip_bfloat16() = default;
    __hip_bfloat16(__hip_bfloat16_raw raw) : bits(raw.x) {}
    __hip_bfloat16(float value) {
        unsigned word;
        __builtin_memcpy(&word, &value, sizeof word);
        bits = value != value ? 0x7fff : (word + 0x7fff + (word >> 16 & 1)) >> 16;
    }
    /* Rounding to a float first would round some values twice. An odd last bit says that more followed. */
    __hip_bfloat16(double value) {
        float near = value;
        unsigned word;
        __builtin_memcpy(&word, &near, sizeof word);
        if (near != value && value == value) word = (word - (__builtin_fabs(near) > __builtin_fabs(value))) | 1;
        __builtin_memcpy(&near, &word, sizeof word);
        *this = __hip_bfloat16(near);
    }
    __hip_bfloat16(int value) : __hip_bfloat16(double(value)) {}
    operator __hip_bfloat16_raw() const { return {bits}; }
    operator float() const {
        const unsigned word = unsigned(bits) << 16;
        float value;
        __builtin_memcpy(&value, &word, sizeof value);
        return value;
    }

private:
    unsigned short bits;
};

struct alignas(4) __hip_bfloat162 {
    __hip_bfloat16 x, y;
};

typedef __hip_bfloat16 __nv_bfloat16, nv_bfloat16;
typedef __hip_bfloat162 __nv_bfloat162, nv_bfloat162;
typedef __hip_bfloat16_raw __nv_bfloat16_raw;
inline __hip_bfloat16 __float2bfloat16(float value) { return value; }
inline __hip_bfloat16 __float2bfloat16_rn(float value) { return value; }
inline __hip_bfloat16 __double2bfloat16(double value) { return value; }
inline float __bfloat162float(__hip_bfloat16 value) { return value; }
}
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__
#endif
