// `//~ GRADE ID` marks each finding.
#include <cuda.h>

void advance(CUdeviceptr &address) { address += 4; }  //~ error compile-error
