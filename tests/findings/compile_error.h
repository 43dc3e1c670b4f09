inline cudaError_t status() { cudaError_t code = cudaSuccess; return coda; }
