// Records one asm statement. The operands are named by macros, so that a line shows little but its PTX.
#pragma once

#include "record.cuh"

#define A "r"(s.a)
#define B "r"(s.b)
#define C "r"(s.c)
#define M "r"(s.m)
#define N "r"(s.n)
#define HA "h"(uint16_t(s.a))
#define HB "h"(uint16_t(s.b))
#define HC "h"(uint16_t(s.c))
#define LA "l"(s.la)
#define LB "l"(s.lb)
#define LC "l"(s.lc)
#define X "f"(s.x)
#define Y "f"(s.y)
#define Z "f"(s.z)
#define DX "d"(s.dx)
#define DY "d"(s.dy)
#define DZ "d"(s.dz)
#define F16(k) "h"(uint16_t(s.half[k]))
#define F16X2(k) "r"(s.half[k])
#define BF16(k) "h"(uint16_t(s.bf16[k]))
#define BF16X2(k) "r"(s.bf16[k])

#define PTX(Type, constraint, bits, text, ...)              \
    {                                                       \
        Type d;                                             \
        asm volatile(text : constraint(d) : __VA_ARGS__);   \
        r.exact(text, bits(d));                             \
    }

// One for each type of result.
#define TO_B16(...) PTX(uint16_t, "=h", bitsOf, __VA_ARGS__)
#define TO_B32(...) PTX(unsigned, "=r", bitsOf, __VA_ARGS__)
#define TO_B64(...) PTX(u64, "=l", bitsOf, __VA_ARGS__)
#define TO_F32(...) PTX(float, "=f", bitsOf, __VA_ARGS__)
#define TO_F64(...) PTX(double, "=d", bitsOf, __VA_ARGS__)
#define TO_F16(...) PTX(uint16_t, "=h", halfBits, __VA_ARGS__)
#define TO_F16X2(...) PTX(unsigned, "=r", halfBits, __VA_ARGS__)
#define TO_BF16(...) PTX(uint16_t, "=h", bf16Bits, __VA_ARGS__)
#define TO_BF16X2(...) PTX(unsigned, "=r", bf16Bits, __VA_ARGS__)

#define OP1 " %0, %1;"
#define OP2 " %0, %1, %2;"
#define OP3 " %0, %1, %2, %3;"
#define OP4 " %0, %1, %2, %3, %4;"
