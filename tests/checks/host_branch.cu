// `//~ GRADE ID` marks each finding.
#ifndef __CUDA_ARCH__
cudaGraphConditionalHandle handle;  //~ error unsupported-api
#endif
