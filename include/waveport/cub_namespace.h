// Makes wp_cub a whole stand-in for CUB's namespace, for `using namespace cub` and for aliases.
//
// A using-directive for hipcub would make the 32-wide names ambiguous, so the others are listed one by one.
#pragma once

#include <waveport/cub.h>
#include <waveport/cub_block_reduce.h>
#include <waveport/cub_device.h>
#include <waveport/cub_histogram.h>

#ifdef __HIPCC__
namespace wp_cub {

// Versions of hipCUB differ in what they have.
#define WP_SAME(name) using hipcub::name __attribute__((using_if_exists));
WP_SAME(AliasTemporaries) WP_SAME(ArgIndexInputIterator) WP_SAME(ArgMax) WP_SAME(ArgMin) WP_SAME(BFE) WP_SAME(BFI)
WP_SAME(BlockAdjacentDifference) WP_SAME(BlockDiscontinuity) WP_SAME(BlockHistogram) WP_SAME(BlockHistogramAlgorithm)
WP_SAME(BlockLoadAlgorithm) WP_SAME(BlockMergeSort) WP_SAME(BlockRadixRank) WP_SAME(BlockRadixSort)
WP_SAME(BlockReduceAlgorithm) WP_SAME(BlockRunLengthDecode) WP_SAME(BlockScanAlgorithm)
WP_SAME(BlockShuffle) WP_SAME(BlockStoreAlgorithm) WP_SAME(CacheLoadModifier) WP_SAME(CacheModifiedInputIterator)
WP_SAME(CacheModifiedOutputIterator) WP_SAME(CacheStoreModifier) WP_SAME(CachingDeviceAllocator) WP_SAME(CastOp)
WP_SAME(ConstantInputIterator) WP_SAME(CountingInputIterator) WP_SAME(CTA_SYNC) WP_SAME(CubVector) WP_SAME(Debug)
WP_SAME(DeviceAdjacentDifference) WP_SAME(DeviceCopy) WP_SAME(DeviceFor)
WP_SAME(DeviceMemcpy) WP_SAME(DeviceMerge) WP_SAME(DeviceMergeSort) WP_SAME(DevicePartition)
WP_SAME(DeviceSegmentedSort) WP_SAME(DeviceSelect) WP_SAME(DeviceSpmv)
WP_SAME(DeviceTransform) WP_SAME(Difference) WP_SAME(DiscardOutputIterator) WP_SAME(DivideAndRoundUp)
WP_SAME(Division) WP_SAME(DoubleBuffer) WP_SAME(Equality) WP_SAME(FpLimits) WP_SAME(FutureValue) WP_SAME(GridBarrier)
WP_SAME(GridEvenShare) WP_SAME(GridQueue) WP_SAME(IADD3) WP_SAME(Inequality) WP_SAME(InequalityWrapper)
WP_SAME(Int2Type) WP_SAME(KeyValuePair) WP_SAME(LoadDirectBlocked) WP_SAME(LoadDirectBlockedVectorized)
WP_SAME(LoadDirectStriped) WP_SAME(Log2) WP_SAME(LowerBound) WP_SAME(Max) WP_SAME(Min) WP_SAME(NullType)
WP_SAME(NumericTraits) WP_SAME(PowerOfTwo) WP_SAME(PRMT) WP_SAME(ReduceByKeyOp) WP_SAME(ReduceBySegmentOp)
WP_SAME(RowMajorTid) WP_SAME(SHL_ADD) WP_SAME(SHR_ADD) WP_SAME(StableOddEvenSort) WP_SAME(StoreDirectBlocked)
WP_SAME(StoreDirectBlockedVectorized) WP_SAME(StoreDirectStriped) WP_SAME(Sum) WP_SAME(SwizzleScanOp)
WP_SAME(TexObjInputIterator) WP_SAME(ThreadLoad) WP_SAME(ThreadReduce) WP_SAME(ThreadStore) WP_SAME(Traits)
WP_SAME(TransformInputIterator) WP_SAME(Uninitialized) WP_SAME(UnitWord) WP_SAME(UpperBound)
WP_SAME(WarpExchangeAlgorithm) WP_SAME(WarpLoadAlgorithm) WP_SAME(WarpStoreAlgorithm)

WP_SAME(BLOCK_HISTO_ATOMIC) WP_SAME(BLOCK_HISTO_SORT) WP_SAME(BLOCK_LOAD_DIRECT) WP_SAME(BLOCK_LOAD_STRIPED)
WP_SAME(BLOCK_LOAD_TRANSPOSE) WP_SAME(BLOCK_LOAD_VECTORIZE) WP_SAME(BLOCK_LOAD_WARP_TRANSPOSE)
WP_SAME(BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED) WP_SAME(BLOCK_REDUCE_RAKING)
WP_SAME(BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY) WP_SAME(BLOCK_REDUCE_WARP_REDUCTIONS) WP_SAME(BLOCK_SCAN_RAKING)
WP_SAME(BLOCK_SCAN_RAKING_MEMOIZE) WP_SAME(BLOCK_SCAN_WARP_SCANS) WP_SAME(BLOCK_STORE_DIRECT)
WP_SAME(BLOCK_STORE_STRIPED) WP_SAME(BLOCK_STORE_TRANSPOSE) WP_SAME(BLOCK_STORE_VECTORIZE)
WP_SAME(BLOCK_STORE_WARP_TRANSPOSE) WP_SAME(BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED) WP_SAME(LOAD_CA) WP_SAME(LOAD_CG)
WP_SAME(LOAD_CS) WP_SAME(LOAD_CV) WP_SAME(LOAD_DEFAULT) WP_SAME(LOAD_LDG) WP_SAME(LOAD_VOLATILE) WP_SAME(STORE_CG)
WP_SAME(STORE_CS) WP_SAME(STORE_DEFAULT) WP_SAME(STORE_VOLATILE) WP_SAME(STORE_WB) WP_SAME(STORE_WT)
WP_SAME(WARP_EXCHANGE_SHUFFLE) WP_SAME(WARP_EXCHANGE_SMEM) WP_SAME(WARP_LOAD_DIRECT) WP_SAME(WARP_LOAD_STRIPED)
WP_SAME(WARP_LOAD_TRANSPOSE) WP_SAME(WARP_LOAD_VECTORIZE) WP_SAME(WARP_STORE_DIRECT) WP_SAME(WARP_STORE_STRIPED)
WP_SAME(WARP_STORE_TRANSPOSE) WP_SAME(WARP_STORE_VECTORIZE)
#undef WP_SAME

}  // namespace wp_cub
#endif  // __HIPCC__
