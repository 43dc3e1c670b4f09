// `//~ GRADE ID` marks each finding.
#include <cuda.h>

void advance(CUstream &stream) { stream += 4; }  //~ error compile-error
