// `//~ GRADE ID` marks each finding.
#ifdef WITH_GRADIENTS
__device__ float shade(cudaTextureObject_t texture) { return tex1DGrad<float>(texture, 0.5f, 0.5f, 0); }  //~ warning unsupported-texture
#endif
