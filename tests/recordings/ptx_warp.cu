// PTX's special registers, shuffles, votes and barriers, in a block whose rows are not a warp wide.
#include "ptx.cuh"

#define SPECIAL(name) TO_B32("mov.u32 %0, %%" name ";", A)
#define SHUFFLE(mode, ...) \
    TO_B32("{.reg .pred p; shfl.sync." mode ".b32 %0|p, %1, %2, %3, -1; @p not.b32 %0, %0;}", \
            "r"(r.sample), __VA_ARGS__)
#define SHUFFLES(mode)                                                                             \
    SHUFFLE(mode, N, C) SHUFFLE(mode, "n"(3), "n"(0)) SHUFFLE(mode, "n"(5), "n"(31)) SHUFFLE(mode, N, "n"(0x181f)) \
    SHUFFLE(mode, "n"(2), "n"(0x1000)) TO_F32("shfl.sync." mode ".b32 %0, %1, 1, 0x1f, 0xffffffff;", X)
#define WITH_P(text) TO_B32("{.reg .pred p, q; setp.ne.u32 p, %1, 0; " text "}", "r"(flag), A, LA)
#define VOTE(mode) WITH_P("vote.sync." mode ".pred q, p, -1; selp.u32 %0, 1, 0, q;")
#define REDUX(op) TO_B32("redux.sync." op " %0, %1, 0xffffffff;", C)

__device__ __forceinline__ void operations(Recorder &r, const Operands &s, uint4 *) {
    SPECIAL("laneid") SPECIAL("lanemask_eq") SPECIAL("lanemask_lt") SPECIAL("lanemask_le") SPECIAL("lanemask_gt")
    SPECIAL("lanemask_ge") SPECIAL("tid.x") SPECIAL("tid.y") SPECIAL("tid.z") SPECIAL("ntid.x") SPECIAL("ntid.y")
    SPECIAL("ctaid.x") SPECIAL("ctaid.y") SPECIAL("nctaid.x") SPECIAL("nctaid.z") TO_B32("mov.u32 %0, WARP_SZ;", A)
    SHUFFLES("up") SHUFFLES("down") SHUFFLES("bfly") SHUFFLES("idx")

    // Warps in which no lane, every lane and some lanes say yes.
    const int warp = r.sample / 32, flag = warp % 3 == 2 ? s.c % 2 : warp % 3;
    VOTE("all") VOTE("any") VOTE("uni") WITH_P("vote.sync.ballot.b32 %0, !p, 0xffffffff;")
    WITH_P("match.any.sync.b32 %0, %2, -1;") WITH_P("match.any.sync.b64 %0, %3, -1;")
    WITH_P("match.all.sync.b32 %0|q, %1, -1; @!q mov.u32 %0, 5;") WITH_P("match.all.sync.b32 %0, %1, -1;")
    WITH_P("bar.warp.sync -1; activemask.b32 %0;") WITH_P("elect.sync %0|q, -1; @q add.u32 %0, %0, 100;")
    REDUX("add.s32") REDUX("min.s32") REDUX("max.u32") REDUX("and.b32") REDUX("or.b32") REDUX("xor.b32")
    if (r.sample % 32 >= 8) {
        unsigned votes;
        asm volatile("vote.sync.ballot.b32 %0, 1, 0xffffff00;" : "=r"(votes));
        r.exact("lanes 8 to 31 vote", votes);
    } else {
        r.exact("lanes 8 to 31 vote", 0);
    }

    WITH_P("bar.red.popc.u32 %0, 0, p;") WITH_P("bar.red.and.pred q, 0, p; selp.u32 %0, 1, 0, q;")
    WITH_P("barrier.red.or.aligned.pred q, 1, !p; selp.u32 %0, 1, 0, q;")
    __shared__ unsigned exchange[BLOCK];
    exchange[r.sample % BLOCK] = s.c;
    asm volatile("bar.sync 0;" ::: "memory");
    RECORD(exchange[BLOCK - 1 - r.sample % BLOCK])
}
